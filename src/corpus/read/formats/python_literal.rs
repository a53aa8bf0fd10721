//! Lists as Python prints them, which is how pandas and `datasets` put them into a CSV cell.
//!
//! NumPy leaves out the commas and wraps its values in calls, which no parser of Python accepts.

use std::iter::Peekable;
use std::str::Chars;

use serde_json::{Map, Value};

const DEEPEST: usize = 16;

pub fn parse(text: &str) -> Option<Value> {
    let mut parser = Parser(text.chars().peekable());
    let value = parser.value(0)?;
    parser.next_mark().is_none().then_some(value)
}

struct Parser<'a>(Peekable<Chars<'a>>);

impl Parser<'_> {
    /// The next character that is not a space or a separator.
    fn next_mark(&mut self) -> Option<char> {
        while self
            .0
            .next_if(|&c| c.is_whitespace() || matches!(c, ',' | ':' | '='))
            .is_some()
        {}
        self.0.peek().copied()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        match self.next_mark().filter(|_| depth < DEEPEST)? {
            '[' => self.items(']', depth).map(Value::Array),
            '(' => self.items(')', depth).map(Value::Array),
            '{' => {
                let items = self.items('}', depth)?;
                let field =
                    |pair: &[Value]| Some((pair[0].as_str()?.to_owned(), pair.get(1)?.clone()));
                items
                    .chunks(2)
                    .map(field)
                    .collect::<Option<Map<_, _>>>()
                    .map(Value::Object)
            }
            '\'' | '"' => self.string().map(Value::String),
            _ => {
                let is_part = |c: &char| c.is_ascii_alphanumeric() || "_.+-<".contains(*c);
                let word: String = std::iter::from_fn(|| self.0.next_if(is_part)).collect();
                match (word.as_str(), self.0.peek()) {
                    // Such as `np.int64(3)` and `array([…], dtype=object)`.
                    (_, Some('(')) => self.items(')', depth)?.into_iter().next(),
                    ("None" | "nan" | "dtype" | "object" | "int32" | "int64", _) => {
                        Some(Value::Null)
                    }
                    ("True" | "False", _) => Some(Value::Bool(word == "True")),
                    _ => word.trim_end_matches('.').parse().ok().map(Value::Number),
                }
            }
        }
    }

    fn items(&mut self, closer: char, depth: usize) -> Option<Vec<Value>> {
        self.0.next();
        let mut items = Vec::new();
        while self.next_mark()? != closer {
            items.push(self.value(depth + 1)?);
        }
        self.0.next();
        Some(items)
    }

    fn string(&mut self) -> Option<String> {
        let quote = self.0.next()?;
        let mut text = String::new();
        loop {
            text.push(match self.0.next()? {
                c if c == quote => return Some(text),
                '\\' => match self.0.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'x' => self.code_point(2)?,
                    'u' => self.code_point(4)?,
                    'U' => self.code_point(8)?,
                    c => c,
                },
                c => c,
            });
        }
    }

    fn code_point(&mut self, digits: usize) -> Option<char> {
        let digits: String = self.0.by_ref().take(digits).collect();
        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
    }
}
