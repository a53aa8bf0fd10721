use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use unicode_segmentation::UnicodeSegmentation;

use super::Splitter;
use super::sentences::MAX_SENTENCE_WORDS;
use crate::corpus::{Sentence, Word};

/// Each sentence, with a space between its words.
fn split(splitter: &Splitter, text: &str) -> Vec<String> {
    let spelled = |words: Vec<_>| Vec::from_iter(words.into_iter().map(|word| &text[word]));
    let sentences = splitter.sentences(text);
    sentences.map(|words| spelled(words).join(" ")).collect()
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    assert_eq!(split(&Splitter::default(), text), expected);
}

/// Learns from a sentence on each line, with a space between its words.
fn learned(data: &str) -> Splitter {
    let word = |text: &str| Word {
        text: text.into(),
        line: 1,
    };
    let sentences: Vec<_> = data
        .lines()
        .map(|line| Sentence::new(line.split(' ').map(word).collect(), Vec::new()).unwrap())
        .collect();
    Splitter::learn(sentences.iter())
}

#[track_caller]
fn check_learned(data: &str, text: &str, expected: &str) {
    assert_eq!(split(&learned(data), text), [expected]);
}

#[test]
fn default_words_are_fine_enough_for_spans() {
    check("Ana's Lima-based firm", &["Ana 's Lima - based firm"]);
    check("@ana didn’t tag #Oslo", &["@ ana did n’t tag # Oslo"]);
    check("l'Italie, Ankara'da", &["l' Italie , Ankara 'da"]);
    check("\u{feff}Ana saw _Lima_", &["\u{feff} Ana saw _ Lima _"]);
}

#[test]
fn names_numbers_and_addresses_stay_whole() {
    let whole = "O'Neill of AT&T U.S. paid 1,000.5 or -3.5 at 9:30 -- ana@example.org ...";
    check(whole, &[whole]);
    check(
        "(https://example.org/a?b=1).",
        &["( https://example.org/a?b=1 ) ."],
    );
}

#[test]
fn graphemes_stay_whole_and_any_space_separates() {
    check("Jose\u{301} met Ana", &["Jose\u{301} met Ana"]);
    check("🙂\u{a0}Zoë left🇵🇪🇳🇴", &["🙂 Zoë left 🇵🇪 🇳🇴"]);
    check("", &[]);
    check(" \r\n\u{a0}", &[]);
}

#[test]
fn scripts_without_spaces_give_a_word_a_grapheme() {
    check(
        "東京とリマ。大阪だ。",
        &["東 京 と リ マ 。", "大 阪 だ 。"],
    );
    check("น้ำดี 서울에", &["น้ำ ดี 서울에"]);
}

#[test]
fn sentences_end_after_their_closing_marks() {
    check(
        "\"Go.\" Ana went! Why?",
        &["\" Go . \"", "Ana went !", "Why ?"],
    );
    check("\"Why?\" she asked.", &["\" Why ? \" she asked ."]);
    check("I saw Lima.The end", &["I saw Lima .", "The end"]);
}

#[test]
fn abbreviations_do_not_end_sentences() {
    check(
        "Dr. J. Okafor of the U.S. Navy met ACME CORP. Staff.",
        &["Dr. J. Okafor of the U.S. Navy met ACME CORP. Staff ."],
    );
    check("Ask Dr.\nOkafor now.", &["Ask Dr. Okafor now ."]);
}

#[test]
fn a_final_abbreviation_gives_up_its_stop_unless_dotted() {
    check("We chose Plan B.", &["We chose Plan B ."]);
    check("We left the U.S.", &["We left the U.S."]);
    check_learned(
        "Ana left Acme Inc.",
        "Li runs Zed Corp.",
        "Li runs Zed Corp.",
    );
}

#[test]
fn headlines_rows_and_items_are_a_sentence_a_line() {
    check("Lima wins\nOslo loses\n", &["Lima wins", "Oslo loses"]);
    check("lima 3 1\r\noslo 2 2", &["lima 3 1", "oslo 2 2"]);
    check("1. Ask Ana\n2. Ask Li.", &["1. Ask Ana", "2. Ask Li ."]);
    check(
        "Port News\nMira Okafor opened the new harbour.",
        &["Port News", "Mira Okafor opened the new harbour ."],
    );
}

#[test]
fn wrapped_prose_keeps_its_sentences() {
    check(
        "Ask Mira\r\nOkafor or Li  Wei.",
        &["Ask Mira Okafor or Li Wei ."],
    );
    check("She sailed\nto Oslo", &["She sailed to Oslo"]);
    check(
        "They wrote to Mira\nOkafor and to Li\nWei. Both left.",
        &["They wrote to Mira Okafor and to Li Wei .", "Both left ."],
    );
}

#[test]
fn a_blank_line_always_ends_a_sentence() {
    check("Ask Dr.\r\n \r\nwho knows.", &["Ask Dr .", "who knows ."]);
}

#[test]
fn endless_sentences_are_cut_at_the_limit() {
    let (splitter, text) = (Splitter::default(), "rain ".repeat(2_500));
    let lengths = Vec::from_iter(splitter.sentences(&text).map(|words| words.len()));
    assert_eq!(lengths, [1_000, 1_000, 500]);
}

#[test]
fn learns_marks_inside_words_and_numbers() {
    let text = "U.S.-led Oslo-born 2-1 3/4";
    check_learned("a well-run 3-2 win", text, text);
    check_learned(
        "a well - run 3 - 2 or 1 / 2",
        text,
        "U.S. - led Oslo - born 2 - 1 3 / 4",
    );
}

#[test]
fn learns_apostrophes() {
    let text = "Li's can't d'Oslo";
    check_learned("Ana 's did n't l'eau", text, "Li 's ca n't d'Oslo");
    check_learned("Ana's l' eau", text, "Li's can't d' Oslo");
    check_learned("Ana 's didn't l'eau", text, "Li 's can't d'Oslo");
}

#[test]
fn learns_the_habits_of_social_media() {
    check_learned("@ana #fun !!", "@li_wei: #Oslo!!!", "@li_wei : #Oslo !!!");
    check_learned("see http : / / x", "http://oslo", "http : / / oslo");
}

#[test]
fn learns_full_stops() {
    check_learned("Ana bzw. Li", "Lima bzw. Oslo", "Lima bzw. Oslo");
    check_learned("am 3. Mai", "Am 12. Juni um 8.", "Am 12. Juni um 8 .");
    check_learned("Mr . Li left", "Dr. Okafor left", "Dr . Okafor left");
}

#[test]
fn slips_and_last_words_are_not_abbreviations() {
    let data = "Ana left.\nshe ran. Li ran far\nthe harbour. Then";
    assert_eq!(learned(data), Splitter::default());
}

#[test]
fn the_list_of_abbreviations_is_bounded() {
    let data: String = (0..900).map(|index| format!("a{index}. b\n")).collect();
    let common = Splitter::default().abbreviations.len();
    assert_eq!(learned(&data).abbreviations.len(), common + 200);
}

#[test]
fn saved_conventions_reload_and_missing_ones_default() {
    let splitter = learned("a well-run bzw. @ana");
    let json = serde_json::to_string(&splitter).unwrap();
    assert_eq!(serde_json::from_str::<Splitter>(&json).unwrap(), splitter);
    assert_eq!(
        serde_json::from_str::<Splitter>("{}").unwrap(),
        Splitter::default()
    );
}

/// Quadratic work on any of these would take minutes.
#[test]
fn long_runs_are_split_in_linear_time() {
    let splitter = learned("a-b 1-2 @ana !! am 3. Mai");
    for unit in [
        " ", ")", "a.", "A.-", "a'", "\u{301}", "🇵", "東", "A\n", "www.,(",
    ] {
        let text = format!("Go.{} a", unit.repeat(50_000));
        assert!(splitter.sentences(&text).count() > 0);
    }
}

const FRAGMENTS: &str = "a|Ana|U|S|Dr|n|t|s|l|3|12|.|.|.|-|-|'|'|’|,|:|/|&|@|#|!|?|\"|)|_|+|www.|\
    http://| | | |\t|\n|\r|\r\n|\u{a0}|\u{85}|\u{2029}|\u{202f}|\0|\u{ad}|\u{301}|\u{200b}|\
    \u{200d}|\u{fe0f}|\u{feff}|\u{600}|\u{d4e}|\u{2011}|🇵|👩|東|。|リ|น|ำ|क|्|ᄀ|ᅡ|İ|ß|Ⓜ";

fn random_text(random: &mut ChaCha8Rng) -> String {
    let fragments: Vec<_> = FRAGMENTS.split('|').collect();
    let mut text = String::new();
    for _ in 0..random.random_range(0..40) {
        if random.random_bool(0.05) {
            text.push(random.random());
        } else {
            text.push_str(fragments[random.random_range(0..fragments.len())]);
        }
    }
    text
}

#[test]
fn words_tile_any_text_in_whole_graphemes() {
    let mut random = ChaCha8Rng::seed_from_u64(29);
    for _ in 0..2_000 {
        let data = format!("a {}", random_text(&mut random).replace('\n', " "));
        let text = random_text(&mut random);
        for splitter in [
            Splitter::default(),
            learned(&data),
            learned("a-b a/b 1-2 @ana #a !! Ana's l'eau am 3. Mai Dr . Li"),
        ] {
            let mut graphemes = Vec::new();
            let mut end = 0;
            for sentence in splitter.sentences(&text) {
                assert!(
                    (1..=MAX_SENTENCE_WORDS).contains(&sentence.len()),
                    "{text:?}"
                );
                for word in sentence {
                    assert!(end <= word.start && word.start < word.end, "{text:?}");
                    end = word.end;
                    graphemes.extend(text[word].graphemes(true));
                }
            }
            let expected = text.split_whitespace().flat_map(|run| run.graphemes(true));
            assert_eq!(graphemes, Vec::from_iter(expected), "{text:?}");
        }
    }
}
