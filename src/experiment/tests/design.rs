//! From a study's file to its cells, runs and comparisons.

use std::collections::BTreeSet;
use std::path::Path;

use crate::config::Config;
use crate::error::Result;
use crate::experiment::Study;

const GRID: &str =
    "[factors]\ncontext.mode = ['sentence', 'document']\nmodel.head = ['softmax', 'crf']\n";

fn study(text: &str) -> Result<Study> {
    Study::parse(Path::new("study.toml"), text, None, None)
}

/// Each contrast's name, and the weight that it gives each cell.
fn contrasts(study: &Study) -> Vec<(String, Vec<f64>)> {
    let contrasts = study.contrasts().into_iter().map(|contrast| {
        let mut weights = vec![0.0; study.rows().count()];
        contrast
            .weights
            .iter()
            .for_each(|&(weight, cell)| weights[cell] += weight);
        (contrast.name, weights)
    });
    contrasts.collect()
}

#[test]
fn a_second_decoding_repeats_the_effects_with_the_softmax_cells_replaced() {
    let with = |decode| {
        study(&format!(
            "recipe = 'document'\nalso_decode = '{decode}'\n{GRID}"
        ))
    };
    let study = with("constrained").unwrap();
    assert_eq!(study.trials().len(), 12);
    let expected = [
        ("argmax → constrained", [-0.5, 0.0, -0.5, 0.0, 0.5, 0.5]),
        (
            "sentence → document (constrained)",
            [0.0, -0.5, 0.0, 0.5, -0.5, 0.5],
        ),
        (
            "softmax → crf (constrained)",
            [0.0, 0.5, 0.0, 0.5, -0.5, -0.5],
        ),
        (
            "document × crf (constrained)",
            [0.0, -1.0, 0.0, 1.0, 1.0, -1.0],
        ),
    ];
    assert_eq!(
        contrasts(&study)[3..],
        expected.map(|(name, weights)| (name.to_owned(), weights.to_vec()))
    );
    let error = with("argmax").err().unwrap().to_string();
    assert!(error.contains("would change nothing"), "{error}");
}

#[test]
fn a_2x2_has_two_main_effects_and_an_interaction() {
    let study = study(&format!(
        "{GRID}[[cells]]\nname = 'lookup'\nrecipe = 'dictionary'"
    ))
    .unwrap();
    let expected = [
        ("sentence → document", [-0.5, -0.5, 0.5, 0.5, 0.0]),
        ("softmax → crf", [-0.5, 0.5, -0.5, 0.5, 0.0]),
        ("document × crf", [1.0, -1.0, -1.0, 1.0, 0.0]),
        ("sentence, softmax → lookup", [-1.0, 0.0, 0.0, 0.0, 1.0]),
    ];
    assert_eq!(
        contrasts(&study),
        expected.map(|(name, weights)| (name.to_owned(), weights.to_vec()))
    );
    let names = Vec::from_iter(study.trials().into_iter().map(|trial| trial.name));
    assert_eq!(names.len(), 15);
    assert_eq!(
        names[3..6],
        [
            "document_crf/seed-21",
            "lookup/seed-21",
            "sentence_softmax/seed-42"
        ]
    );
}

#[test]
fn a_skipped_cell_leaves_only_the_comparisons_that_are_fair() {
    let skip = "[[cells]]\nwhen = { context.mode = 'document', model.head = 'crf' }\nskip = true";
    let weights = contrasts(&study(&format!("{GRID}{skip}")).unwrap())
        .into_iter()
        .map(|(_, weights)| weights);
    assert_eq!(
        Vec::from_iter(weights),
        [[-1.0, 0.0, 1.0], [-1.0, 1.0, 0.0]]
    );
    let notes = study(&format!("{GRID}{skip}")).unwrap().skipping_notes();
    assert!(
        notes[1].starts_with("document × crf cannot be estimated"),
        "{notes:?}"
    );
    assert!(study(GRID).unwrap().skipping_notes().is_empty());
}

#[test]
fn a_baseline_is_spared_the_shared_settings_that_it_does_not_read() {
    let text = format!(
        "settings.train.epochs = 3\n{GRID}[[cells]]\nname = 'lookup'\nrecipe = 'dictionary'"
    );
    let cells = study(&text).unwrap().cells;
    assert_eq!(cells[0].config.train.epochs, Some(3));
    cells[4].config.validate().unwrap();
}

#[test]
fn a_cells_own_data_brings_no_test_file_from_the_studys() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/sample");
    let text = format!(
        "data = '{sample}'\nfactors.source = {{ whole = {{}}, one.data = '{sample}/dev.conll' }}"
    );
    let cells = study(&text).unwrap().cells;
    assert_eq!(
        [0, 1].map(|at| cells[at].config.data.test.is_some()),
        [true, false]
    );
}

#[test]
fn a_cells_own_settings_reach_it_alone_and_are_called_unmatched() {
    let study = study(&format!(
        "{GRID}[[cells]]\nwhen = {{ model.head = 'crf' }}\ntrain.epochs = 9"
    ))
    .unwrap();
    assert_eq!(
        Vec::from_iter(study.cells.iter().map(|cell| cell.config.train.epochs)),
        [None, Some(9), None, Some(9)]
    );
    assert_eq!(study.unmatched, ["train.epochs"]);
}

#[test]
fn names_that_differ_get_folders_that_differ_and_stay_inside_the_study() {
    let names = ["../up", "..", "a b", "a-b", "A-B", "語", "$(x)"];
    let cell = |(at, name)| format!("[[cells]]\nname = '{name}'\ntrain.epochs = {}\n", at + 1);
    let study = study(&String::from_iter(names.into_iter().enumerate().map(cell))).unwrap();
    let slugs = BTreeSet::from_iter(study.cells.iter().map(|cell| cell.slug.as_str()));
    assert_eq!(slugs.len(), names.len());
    for slug in slugs {
        assert!(
            slug.chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
                && !slug.starts_with('-'),
            "{slug}"
        );
    }
}

#[test]
fn a_mistake_in_the_file_is_named() {
    for (text, cause) in [
        ("seeds = [1, 1]", "different whole numbers"),
        ("seeds = []", "different whole numbers"),
        ("seed = 3", "`seed` is not a key here"),
        ("margin = 0", "above 0"),
        ("margin = nan", "out of range"),
        ("folds = 1", "from 2 to 1000"),
        ("folds = 2\nsplit = 'dev'", "the folds are test sets"),
        ("title = ", "line 1"),
        ("recipe = 'documnet'", "documnet"),
        (
            "[settings]\ntrain.epoch = 1",
            "[settings]: `train.epoch` is not a setting",
        ),
        ("[factors]\nseed = [1, 2]", "the study sets `seed`"),
        ("[factors]\ntrain.lr = 0.1", "not a list"),
        ("[factors]\ntrain.lr = [0.1, 0.1]", "two levels or more"),
        ("[factors]\nmodel.head = ['softmax', 'crv']", "crv"),
        (
            "[factors]\ncontext.window = [48, 64]",
            "would train the same model",
        ),
        (
            "[factors]\ntrain.lr = [0.1, 0.2]\nrate = { a.train.lr = 1, b = {} }",
            "both set `train.lr`",
        ),
        (
            &format!("{GRID}[[cells]]\nwhen = {{ model.head = 'none' }}"),
            "has no level",
        ),
        (
            &format!("{GRID}[[cells]]\nwhen = {{ head = 'crf' }}"),
            "`head` is not a factor",
        ),
        (
            &format!("{GRID}[[cells]]\nwhen = {{}}\nmodel.head = 'crf'"),
            "belongs to the factor",
        ),
        (
            &format!("{GRID}[[cells]]\nwhen = {{}}\nskip = true"),
            "every cell is skipped",
        ),
        ("[[cells]]\ntrain.lr = 0.1", "either `when` or `name`"),
        (
            "[settings]\nrecipe = 'flert'",
            "`recipe` belongs to the whole study",
        ),
        (
            "[factors]\nseeds = [1, 2]",
            "`seeds` belongs to the whole study",
        ),
        ("[factors]\nfolds = 5", "`folds` belongs to the whole study"),
        ("settings.train.l2 = 0.5", "no effect on any cell"),
        ("[slurm]\ntime = 4", "must be text such as"),
        ("[slurm]\nqueue = 'gpu'", "[slurm]: `queue` is not a key"),
    ] {
        let message = study(text)
            .err()
            .unwrap_or_else(|| panic!("accepted: {text}"))
            .to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn the_projects_studies_have_sound_settings_and_only_the_matched_ones_say_so() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("experiments/studies");
    for (name, cells, is_matched) in [
        ("published-2x2", 5, false),
        ("matched-2x2", 4, true),
        ("pilot-2x2", 4, true),
        ("leading-space", 4, true),
        ("baselines", 4, true),
        ("flert-architectures", 16, true),
        ("flert-windows", 4, true),
        ("flert-boundaries", 9, true),
        ("flert-languages", 16, false),
        ("long-documents", 3, true),
        ("tiny", 4, true),
    ] {
        let study = Study::open(&folder.join(format!("{name}.toml")), None, None).unwrap();
        assert_eq!(
            (study.cell_count(), study.unmatched.is_empty()),
            (cells, is_matched),
            "{name}"
        );
        for cell in &study.cells {
            // Without the corpus, its dev file is not found.
            let mut config: Config = cell.config.clone();
            config.data.dev = config.data.train.clone();
            config
                .validate()
                .unwrap_or_else(|error| panic!("{name}, {}: {error}", cell.name));
        }
    }
}
