use super::{parse, parse_as, shown};
use crate::corpus::{
    Corpus, Prediction, ReadOptions, Scheme, Sentence, summarize, write_predictions,
};

const CLEAN: &str = "-DOCSTART- O\n\nMira B-PER\nOkafor I-PER\nleft O\n\nLima B-LOC\nQuito B-LOC\n\n\
    -DOCSTART- O\n\nRain O\n";

fn words(corpus: &Corpus) -> Vec<&str> {
    corpus
        .sentences()
        .flat_map(Sentence::words)
        .map(|word| word.text.as_str())
        .collect()
}

fn entities(corpus: &Corpus) -> Vec<(usize, usize, &str)> {
    let entities = corpus.sentences().flat_map(Sentence::entities);
    entities
        .map(|entity| (entity.start, entity.end, entity.label.as_str()))
        .collect()
}

fn document_lengths(corpus: &Corpus) -> Vec<usize> {
    corpus
        .documents
        .iter()
        .map(|document| document.sentences.len())
        .collect()
}

#[test]
fn reads_documents_sentences_entities_and_lines() {
    let corpus = parse(CLEAN);
    assert!(corpus.documents_known);
    assert_eq!(corpus.warnings, []);
    assert_eq!(document_lengths(&corpus), [2, 1]);
    assert_eq!(
        words(&corpus),
        ["Mira", "Okafor", "left", "Lima", "Quito", "Rain"]
    );
    assert_eq!(
        entities(&corpus),
        [(0, 2, "PER"), (0, 1, "LOC"), (1, 2, "LOC")]
    );
    assert_eq!(corpus.word_count(), 6);
    assert_eq!(
        corpus.entity_counts(),
        [("LOC".into(), 2), ("PER".into(), 1)].into()
    );
    assert_eq!(corpus.documents[1].sentences[0].words()[0].line, 12);
}

#[test]
fn layout_does_not_change_the_corpus() {
    let layouts = [
        CLEAN.replace(' ', "\t"),
        CLEAN.replace(' ', "  NN \t x "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " \t\n"),
        CLEAN.replace("\n\n", "\n\n\n"),
        CLEAN.replace("-DOCSTART- O\n\n", "-DOCSTART-\n"),
        CLEAN.replace("\n-DOCSTART- O\n\n", "-DOCSTART- -X- -X- O\n"),
        CLEAN.replace("-DOCSTART-", "\u{feff}-DOCSTART-"),
        CLEAN.replacen("-DOCSTART- O\n\n", "\u{feff}", 1) + "-DOCSTART- O\n",
        format!("# made by a script\n{}", CLEAN.trim_end()),
    ];
    for text in layouts {
        let corpus = parse_as("elsewhere", &text);
        assert_eq!(corpus.fingerprint(), parse(CLEAN).fingerprint(), "{text:?}");
        assert_eq!(corpus.warnings, [], "{text:?}");
    }
}

#[test]
fn fingerprint_sees_words_entities_and_edges() {
    let changes = [
        CLEAN.replace("Mira B-PER\nOkafor", "Mir B-PER\naOkafor"),
        CLEAN.replace("Okafor I-PER", "Okafor B-PER"),
        CLEAN.replace("PER", "ORG"),
        CLEAN.replace("left O\n\n", "left O\n"),
        CLEAN.replace("\n-DOCSTART- O\n", ""),
    ];
    for text in changes {
        assert_ne!(
            parse(&text).fingerprint(),
            parse(CLEAN).fingerprint(),
            "{text:?}"
        );
    }
}

#[test]
fn without_markers_sentences_stand_alone_unless_they_run_on() {
    let text = "Mira B-PER\n\nleft O\n";
    let corpus = parse(text);
    assert!(!corpus.documents_known);
    assert_eq!(document_lengths(&corpus), [1, 1]);
    assert_eq!(
        shown(&corpus.warnings),
        ["[no-documents] a.conll: does not mark its documents, so \
          each sentence stands alone; if the sentences run on, use `data.run_on = true`"]
    );

    let run_on = ReadOptions {
        run_on: true,
        ..ReadOptions::default()
    };
    let corpus = Corpus::parse("a.conll", text, &run_on).unwrap();
    assert!(corpus.documents_known);
    assert_eq!(document_lengths(&corpus), [2]);
    assert_eq!(corpus.warnings, []);
    assert_eq!(
        document_lengths(&Corpus::parse("a.conll", CLEAN, &run_on).unwrap()),
        [2, 1]
    );
}

#[test]
fn schemes_are_not_confused() {
    assert_eq!(
        entities(&parse("Lima U-LOC\nQuito U-LOC")),
        [(0, 1, "LOC"), (1, 2, "LOC")]
    );
    assert_eq!(
        entities(&parse("a I-LOC\nb I-LOC\nc I-PER")),
        [(0, 2, "LOC"), (2, 3, "PER")]
    );
    for (scheme, tags) in [
        (Scheme::Iob1, "I-LOC I-LOC B-LOC I-LOC I-PER"),
        (Scheme::Iob2, "B-LOC I-LOC B-LOC I-LOC B-PER"),
        (Scheme::Bioes, "B-LOC E-LOC B-LOC E-LOC S-PER"),
        (Scheme::Bilou, "B-LOC L-LOC B-LOC L-LOC U-PER"),
    ] {
        let text: String = tags.split(' ').map(|tag| format!("w {tag}\n")).collect();
        for scheme in [scheme, Scheme::Auto] {
            let options = ReadOptions {
                scheme,
                run_on: true,
                ..ReadOptions::default()
            };
            let corpus = Corpus::parse("a.conll", &text, &options).unwrap();
            assert_eq!(
                entities(&corpus),
                [(0, 2, "LOC"), (2, 4, "LOC"), (4, 5, "PER")]
            );
            assert_eq!(corpus.warnings, [], "{tags}");
        }
    }
}

#[test]
fn types_keep_their_hyphens() {
    let corpus = parse("Lima B-home-city\nand O\nQuito B-birth-city\n");
    assert_eq!(
        entities(&corpus),
        [(0, 1, "home-city"), (2, 3, "birth-city")]
    );
}

#[test]
fn words_are_not_taken_for_comments() {
    assert_eq!(
        words(&parse("#Oslo\tB-LOC\n#\tO\n# sent_id = 4\n")),
        ["#Oslo", "#"]
    );
    assert_eq!(
        words(&parse("# text = plan O\n# # - O\n5 CD - O\n")),
        ["#", "5"]
    );
}

#[test]
fn invisible_words_are_words() {
    let corpus = parse("Ana B-PER\n\u{200b} O\n\u{a0} O\n\u{feff} O\nLima B-LOC\n");
    assert_eq!(
        words(&corpus),
        ["Ana", "\u{200b}", "\u{a0}", "\u{feff}", "Lima"]
    );
}

#[test]
fn no_sentence_breaks_is_a_warning() {
    let corpus = parse(&format!("-DOCSTART- O\n{}", "rain O\n".repeat(5000)));
    assert_eq!(corpus.word_count(), 5000);
    assert_eq!(
        shown(&corpus.warnings),
        [
            "[long-sentence] a.conll:2: a sentence of 5000 words starts here; \
          a blank line should end each sentence, or `data.sentence_column` tell them apart"
        ]
    );
}

#[test]
fn repaired_tags_are_warnings() {
    let corpus = parse(&format!("{CLEAN}Port I-LOC\nVell I-LOC\n"));
    assert_eq!(entities(&corpus).last(), Some(&(1, 3, "LOC")));
    assert_eq!(
        shown(&corpus.warnings),
        [
            "[repaired-tags] a.conll:13: the tags of `Port Vell` break the iob2 scheme; \
          read as one LOC entity"
        ]
    );
}

#[test]
fn a_needless_begin_in_iob1_is_no_repair() {
    assert_eq!(
        parse("-DOCSTART-\nMira I-PER\nOslo I-LOC\nin O\nLima B-LOC\n").warnings,
        []
    );
}

#[test]
fn many_repairs_are_counted() {
    let options = ReadOptions {
        scheme: Scheme::Iob2,
        run_on: true,
        ..ReadOptions::default()
    };
    let corpus = Corpus::parse("a.conll", &"Lima I-LOC\n\n".repeat(30), &options).unwrap();
    assert_eq!(corpus.warnings.len(), 30);
    assert_eq!(
        shown(&summarize(&corpus.warnings))[3..],
        ["[repaired-tags] a.conll:7: `repaired-tags` in 27 more places, from this line on"]
    );
}

#[test]
fn predictions_have_markers_only_when_documents_are_known() {
    let predicted = [Prediction::from_tags(&["I-ORG".parse().unwrap()])];
    assert_eq!(
        write_predictions(&parse("Lima U-LOC"), &predicted),
        "Lima B-LOC I-ORG\n\n"
    );
    assert_eq!(
        write_predictions(&parse("-DOCSTART-\nLima U-LOC"), &predicted),
        "-DOCSTART- O O\n\nLima B-LOC I-ORG\n\n"
    );
}
