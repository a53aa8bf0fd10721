//! Reading a text that is all in capitals as if it were in lower case.
//!
//! The two say the same, but an encoder has seen far less text in capitals, and its tokenizer cuts
//! that into many more pieces.

use crate::encode::Words;

/// Fewer words than this may be a name or an abbreviation, whose capitals mean something.
const LEAST_WORDS: usize = 5;
/// With more of its training words in such texts, a model knows them better as they are.
const MOST_TRAINED_SHARE: f64 = 0.1;

fn is_in_capitals(document: &Words) -> bool {
    let words = || document.iter().flatten();
    let mut letters = words().flat_map(|word| word.chars().filter(|it| it.is_alphabetic()));
    let spelt = words().filter(|word| word.contains(char::is_alphabetic));
    letters.all(char::is_uppercase) && spelt.count() >= LEAST_WORDS
}

/// Whether few enough of the `training` documents are in capitals for lowering them to help.
pub fn are_capitals_rare(training: &[Words]) -> bool {
    let words = |document: &Words| document.iter().map(Vec::len).sum::<usize>() as f64;
    let in_capitals = training.iter().filter(|it| is_in_capitals(it));
    in_capitals.map(words).sum::<f64>()
        <= MOST_TRAINED_SHARE * training.iter().map(words).sum::<f64>()
}

/// Calls `read` with the `documents`, of which those in capitals are now in lower case.
pub fn with_capitals_lowered<T>(documents: &[Words], read: impl FnOnce(&[Words]) -> T) -> T {
    if !documents.iter().any(is_in_capitals) {
        return read(documents);
    }
    let lower = |sentence: &Vec<&str>| Vec::from_iter(sentence.iter().map(|it| it.to_lowercase()));
    let lowered = documents.iter().map(|document| {
        is_in_capitals(document).then(|| Vec::from_iter(document.iter().map(lower)))
    });
    let lowered = Vec::from_iter(lowered);
    let documents = documents.iter().zip(&lowered).map(|pair| match pair {
        (_, Some(sentences)) => sentences
            .iter()
            .map(|words| words.iter().map(String::as_str).collect())
            .collect(),
        (document, None) => document.clone(),
    });
    read(&Vec::from_iter(documents))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Words<'_> {
        text.split(" | ")
            .map(|it| it.split(' ').collect())
            .collect()
    }

    #[test]
    fn only_a_whole_text_in_capitals_is_lowered() {
        let kept = [
            "US GDP 1996 - 08 - 31",
            "JAPAN GET A LUCKY WIN | It was late",
            "IBM 和 AMD 、 HP 、 NEC 、 SAP",
        ];
        let shouted = ["ÖZIL LEFT | FOR OSLO IN 1996 ."];
        let documents = Vec::from_iter(kept.iter().chain(&shouted).map(|it| words(it)));
        with_capitals_lowered(&documents, |read| {
            assert_eq!(read[..3], documents[..3]);
            assert_eq!(read[3], words("özil left | for oslo in 1996 ."));
        });
    }

    #[test]
    fn capitals_are_rare_up_to_a_tenth_of_the_words() {
        let are_rare = |others: usize| {
            let mut documents = vec![words("Ana flew to Oslo today"); others];
            documents.push(words("ANA FLEW TO OSLO TODAY"));
            are_capitals_rare(&documents)
        };
        assert!(are_rare(10) && !are_rare(8));
    }
}
