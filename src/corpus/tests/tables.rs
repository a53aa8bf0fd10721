use super::{codes, outline, parse, parse_with, refusal};

const EXPECTED: &str = "Mira/B-PER said , \" | Lima/B-LOC won";

const CSV: &str = "Sentence #,Word,POS,Tag\nSentence: 1,Mira,NNP,B-PER\n,said,VBD,O\n\
    ,\",\",\",\",O\n,\"\"\"\",X,O\nSentence: 2,Lima,NNP,B-LOC\n,won,VBD,O\n";

/// The six words, each line made by `line(index, sentence, word, tag)`.
fn table(between: &str, line: impl Fn(usize, usize, &str, &str) -> String) -> String {
    let first = [("Mira", "B-PER"), ("said", "O"), (",", "O"), ("\"", "O")];
    let sentences = [&first[..], &[("Lima", "B-LOC"), ("won", "O")]];
    let mut text = String::new();
    for (sentence, words) in (1..).zip(sentences) {
        for (index, (word, tag)) in (1..).zip(words) {
            text += &(line(index, sentence, word, tag) + "\n");
        }
        text += between;
    }
    text
}

#[test]
fn words_and_tags_are_found_in_any_usual_column() {
    let plain = table("\n", |_, _, word, tag| format!("{word} {tag}"));
    for text in [
        table("\n", |i, _, word, tag| format!("{i}\t{word}\t{tag}\t-\t-")),
        table("\n", |_, _, word, tag| format!("{tag}\t{word}")),
        table("\n", |_, _, word, tag| format!("{word} NN I-NP {tag}")),
        table("\n", |i, _, word, tag| {
            format!("news_04 0 {i} {word} {tag}")
        }),
        table("", |_, id, word, tag| format!("{id}\t{word}\t{tag}")),
        plain.replace(" O", " o").replace("B-", "b-"),
        format!("WORD NER\n{plain}"),
        format!("Token\tLabel\n{}", plain.replace(' ', "\t")),
        format!("My corpus\n\n{plain}"),
        format!("#\tfrom the archive\t[2009]\n{plain}"),
        plain.replace(' ', "\t").replace('"', "\"\"\"\""),
    ] {
        assert_eq!(outline(&parse(&text)), EXPECTED, "{text}");
    }
}

#[test]
fn a_spreadsheet_reads_the_same_however_it_was_saved() {
    let with = |mark: &str| CSV.replace(',', mark).replace(&format!("\"{mark}\""), ",");
    for text in [
        CSV.to_owned(),
        with(";"),
        with("\t"),
        with("|"),
        format!("sep=;\n{}", with(";")),
        format!("Tagged words,,,\nExported,2024,,\n,,,\n{CSV},,,\n,,,\n"),
        CSV.replace('\n', "\r\n"),
        CSV.replace('\n', "\r"),
        CSV.replace('\n', ",\n"),
        CSV.replace("\n,said", "\n\n  \n,said"),
        CSV.replace(
            "Sentence #,Word,POS,Tag",
            "SENTENCE_ID ,token ,pos ,NER tag ",
        ),
        CSV.replace("Sentence #,Word,POS,Tag\n", ""),
        CSV.replace(',', ", ").replace("\", \"", "\",\""),
    ] {
        assert_eq!(outline(&parse(&text)), EXPECTED, "{text}");
    }
}

#[test]
fn documents_come_from_comments_or_a_column() {
    for text in [
        "# newdoc id = a\n# sent_id = 1\nMira B-PER\n\nleft O\n\n# newdoc\nRain O\n",
        "\"# text = Mira, left\",\nMira,B-PER\n,\nleft,O\n\"# newdoc\",\nRain,O\n",
        "doc_id,sent_id,word,tag\na,1,Mira,B-PER\na,2,left,O\nb,2,Rain,O\n",
    ] {
        assert_eq!(outline(&parse(text)), "Mira/B-PER | left || Rain");
    }
}

#[test]
fn between_tabs_a_word_may_hold_a_space() {
    let corpus = parse("Hà Nội\tB-LOC\nmưa\tO\nto\tO\n");
    assert_eq!(corpus.sentences().next().unwrap().words()[0].text, "Hà Nội");
}

#[test]
fn cells_may_be_empty() {
    for text in [
        "Mira\tB-PER\nleft\t\nus\t\n",
        "Mira\tB-PER\nleft\nus\n",
        "word,tag\nMira,B-PER\nleft,\nus,\n",
        "Mira\tB-PER\tx\nleft\t\ty\nus\t\tz\n",
        "Mira\tB-PER\t\nleft\tO\t\nus\tO\tNoSpaceAfter\n",
    ] {
        assert_eq!(outline(&parse(text)), "Mira/B-PER left us", "{text}");
    }
    assert!(refusal("", "Mira\tB-PER\nleft\tO\nOslo\t\n").contains("`Oslo` has no tag"));
}

#[test]
fn bare_tags_are_read_when_the_whole_file_has_them() {
    for (text, expected) in [
        (
            "Mira PERSON\nOkafor PERSON\nleft O\n",
            "Mira/B-PERSON Okafor/I-PERSON left",
        ),
        (
            "Zolex B\nPlus I\nworks O\n",
            "Zolex/B-ENTITY Plus/I-ENTITY works",
        ),
    ] {
        assert_eq!(outline(&parse(text)), expected);
        assert!(codes(&parse(text).warnings).contains(&"bare-tags"));
    }
}

#[test]
fn an_ambiguous_table_names_the_setting_that_settles_it() {
    let parts_of_speech_first: String = (0..300).map(|it| format!("Subst w{it}x O\n")).collect();
    for (text, flag, fields) in [
        (
            "Mira B-PER B-ORG\nleft O O\n",
            "data.tag_column",
            r#""tag_column": 2"#,
        ),
        (
            &parts_of_speech_first,
            "data.word_column",
            r#""word_column": "2""#,
        ),
        (
            "Mira 1\nleft 0\n",
            "data.labels",
            r#""labels": ["O", "B-PER"]"#,
        ),
        (
            "mot;classe\nMira;B-PER\n",
            "data.tag_column",
            r#""word_column": "mot", "tag_column": "Classe""#,
        ),
    ] {
        assert!(refusal("", text).contains(flag), "{text}");
        parse_with(fields, text).unwrap();
    }
    assert!(
        refusal(r#""tag_column": 0"#, "a O\n")
            .contains("no column `0`\nhint: give `data.tag_column`")
    );
}

#[test]
fn damaged_rows_are_listed_and_swallow_no_others() {
    assert_eq!(
        parse_with("", "word,tag\nMira,B-PER\n,O\nleft,\n1,5,O\n\",O\nrain,O\n")
            .unwrap_err()
            .to_string(),
        "a:3: has a tag but no word\n\
         a:4: `left` has no tag; the lines around it have 2 columns\n\
         a:5: the line of `1` has 3 columns; the lines around it have 2\n\
         a:6: a quote opens here and runs over the next rows"
    );
}

#[test]
fn a_table_sorted_out_of_order_is_a_warning() {
    let corpus = parse("sentence,word,tag\n1,a,O\n2,b,O\n1,c,O\n");
    assert!(codes(&corpus.warnings).contains(&"repeated-id"));
}

#[test]
fn where_o_is_an_empty_cell_a_title_is_no_word_and_a_first_sentence_no_title() {
    for words in [
        "It\t\nrained\t\n\nMira\tB-PER\nleft\t\nus\t\n",
        "It\nrained\n\nMira\tB-PER\nleft\nus\n",
    ] {
        for title in [
            "",
            "My corpus\n",
            "```tsv\n",
            "My corpus\n\n",
            "My corpus\t\nsaved on Monday\t\n\t\n",
        ] {
            for mark in ["\t", ","] {
                let text = format!("{title}{words}").replace('\t', mark);
                assert_eq!(
                    outline(&parse(&text)),
                    "It rained | Mira/B-PER left us",
                    "{text}"
                );
            }
        }
    }
}
