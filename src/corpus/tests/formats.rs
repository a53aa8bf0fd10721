//! The formats that are neither plain columns nor records.

use super::{outline, parse, parse_with, read_among, refusal};

/// Each row is an id, a word and MISC, with any further columns after it.
fn conllu(rows: &[(&str, &str, &str)]) -> String {
    let line = |(id, word, misc): &(&str, &str, &str)| {
        format!("{id}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t{misc}\n")
    };
    "# sent_id = 1\n".to_owned() + &String::from_iter(rows.iter().map(line))
}

#[test]
fn conllu_has_its_tags_in_misc_or_in_a_column() {
    for [ana, del, de, el, sol] in [
        [
            "name=B-PER",
            "_",
            "name=O",
            "name=B-LOC",
            "SpaceAfter=No|name=I-LOC",
        ],
        ["NER=B-PER", "_", "_", "NER=B-LOC|Gloss=the", "NER=I-LOC"],
        ["B-PER", "_", "O", "B-LOC", "I-LOC"],
        ["_\tB-PER", "_\tO", "_\tO", "_\tB-LOC", "_\tI-LOC"],
    ] {
        let text = conllu(&[
            ("1", "Ana", ana),
            ("1.1", "va", del),
            ("2-3", "del", del),
            ("2", "de", de),
            ("3", "el", el),
            ("4", "Sol", sol),
        ]);
        assert_eq!(
            outline(&parse(&text)),
            "Ana/B-PER de el/B-LOC Sol/I-LOC",
            "{text}"
        );
    }
    let on_the_token = conllu(&[
        ("1-2", "Del", "_\tB-ORG"),
        ("1", "De", "_\t_"),
        ("2", "el", "_\t_"),
        ("3", "va", "_\tO"),
    ]);
    assert_eq!(outline(&parse(&on_the_token)), "De/B-ORG el/I-ORG va");
    let few_columns = "1 Ana B-PER\n2 va O\n2.1 va O\n3 ya O\n";
    assert_eq!(outline(&parse(few_columns)), "Ana/B-PER va ya");
    let own_key = conllu(&[("1", "Ana", "Gold=B-PER"), ("2", "va", "_")]);
    assert!(refusal("", &own_key).contains("data.tag_column"));
    assert_eq!(
        outline(&parse_with(r#""tag_column": "gold""#, &own_key).unwrap()),
        "Ana/B-PER va"
    );
}

#[test]
fn hipe_marks_documents_in_comments_and_sentences_in_misc() {
    let text = "TOKEN\tNE-COARSE-LIT\tNE-FINE-LIT\tMISC\n# hipe2022:document_id = a\n\
        Lima\tB-loc\tB-loc.town\tEndOfLine|EndOfSentence\n#\tO\tO\t_\n\n\
        # document_id = b\nRain\tO\tO\t_\n";
    for text in [
        text.to_owned(),
        text.replace('\t', ","),
        text.replace("NE-COARSE-LIT", "ne_coarse_lit"),
    ] {
        assert_eq!(outline(&parse(&text)), "Lima/B-loc | # || Rain", "{text}");
    }
}

#[test]
fn pubtator_counts_over_the_title_and_the_abstract() {
    let text = "7|t|Zolex works.\n7|a|It eases gout.\n7\t0\t5\tZolex\tChemical\tD1\n\
        7\t22\t26\tgout\tDisease\tD2\n7\tCID\tD1\tD2\n\n8|t|Rain\n8|a|\n";
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        assert_eq!(
            outline(&parse(&text)),
            "Zolex/B-Chemical works . | It eases gout/B-Disease . || Rain"
        );
    }
    assert!(refusal("", &text.replace("7\t22", "9\t22")).starts_with("a:4: "));
}

#[test]
fn webanno_has_ids_escapes_stacks_and_parts_of_tokens() {
    let text = "#FORMAT=WebAnno TSV 3.3\n\
        #T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue\n\
        #T_SP=webanno.custom.Name|kind\n\n\n#Text=Lima United won\n\
        1-1\t0-4\tLima\tN\tCLUB\\_NAME[1]|LOC[2]\t\n1-2\t5-11\tUnited\tN\tCLUB\\_NAME[1]\t\n\
        1-3\t12-13\t\\_\tV\t_\t\n\n#Text=Anas\n2-1\t16-20\tAnas\tN\t_\t\n2-1.1\t16-19\tAna\t_\tPER\t\n";
    let corpus = parse(text);
    assert_eq!(
        outline(&corpus),
        "Lima/B-CLUB_NAME United/I-CLUB_NAME _ | Ana/B-PER s"
    );
    assert_eq!(corpus.entity_counts()["LOC"], 1);
}

const ANNOTATIONS: &[u8] = b"T1\tPER 4 8;9 15\tMira Okafor\nT2\tLOC 21 25\tLima\n\
    R1\tLeft Arg1:T1 Arg2:T2\n#1\tAnnotatorNotes T2\ta city\n";

#[test]
fn brat_is_read_by_folder_or_by_file_however_its_text_was_saved() {
    let plain = "Ask Mira\nOkafor near Lima\n";
    for text in [
        plain.to_owned(),
        plain.replace("Okafor ", "Okafor\n"),
        format!("\u{feff}{plain}"),
    ] {
        let files = [
            ("a.ann", ANNOTATIONS),
            ("a.txt", text.as_bytes()),
            ("b.txt", b"Unread."),
        ];
        for target in ["", "a.ann", "a.txt"] {
            let corpus = read_among(&files, target, "").unwrap();
            assert!(outline(&corpus).starts_with("Ask Mira/B-PER Okafor/I-PER"));
            assert_eq!(
                (corpus.documents.len(), corpus.entity_counts()["LOC"]),
                (1, 1)
            );
        }
    }
    let windows = [
        ("a.ann", &b"T1\tLOC 3 7\tLima\r\n"[..]),
        ("a.txt", b"To\r\nLima"),
    ];
    assert!(outline(&read_among(&windows, "", "").unwrap()).ends_with("Lima/B-LOC"));
    let other_text = [
        ("a.ann", ANNOTATIONS),
        ("a.txt", b"Ask Mira Okafor near Oslo"),
    ];
    let said = read_among(&other_text, "", "").unwrap_err().to_string();
    assert!(said.ends_with("a.ann:2: the LOC span 21..25 covers `Oslo`, but says `Lima`"));
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (name, bytes, format) in [
        ("a.xlsx", &b"PK\x03\x04"[..], "an Excel workbook"),
        ("a.spacy", b"x\x9c", "spaCy's binary format"),
        ("a", b"PK\x03\x04\0", "a ZIP archive"),
        ("a", b"<?xml version=\"1.0\"?>\n<xmi:XMI>", "UIMA CAS XMI"),
        (
            "a",
            b"version https://git-lfs.github.com/spec/v1\n",
            "a Git LFS pointer",
        ),
        (
            "a",
            b"[{\"id\": 0, \"paragraphs\": []},\n{\"id\": 1, \"paragraphs\": []}]",
            "spaCy 2's training JSON",
        ),
    ] {
        let said = read_among(&[(name, bytes)], name, "")
            .unwrap_err()
            .to_string();
        assert!(
            said.ends_with(&format!(": is {format}, which is not read")) && !said.contains('\n'),
            "{said}"
        );
    }
    assert!(read_among(&[("a", b"<html> O\n")], "a", "").is_ok());
}

#[test]
fn conllu_plus_names_its_own_columns() {
    let text = "# global.columns = LEMMA FORM CONLL:NER\nana\tAna\tB-PER\n3-4\t3-4\tO\n";
    assert_eq!(outline(&parse(text)), "Ana/B-PER 3-4");
}

#[test]
fn the_heads_of_a_short_conllu_file_are_not_taken_for_sentence_ids() {
    let rows = [
        ("Ana", 3, "NE=B-PER"),
        ("Okafor", 3, "NE=I-PER"),
        ("left", 0, "_"),
    ];
    let row =
        |(id, (word, head, misc))| format!("{id}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t{misc}\n");
    let text = String::from_iter((1..).zip(rows).map(row));
    assert_eq!(super::parse(&text).sentences().count(), 1);
}
