//! CSV in which text never becomes a formula.

pub enum Datum {
    Text(String),
    Count(usize),
    Number(Option<f64>),
}

/// Each row is as long as `heading`.
pub fn csv(heading: &[&str], rows: &[Vec<Datum>]) -> String {
    let field = |datum: &Datum| match datum {
        Datum::Text(text)
            if text.trim_start().starts_with(['=', '+', '-', '@'])
                || text.starts_with(['\t', '\r']) =>
        {
            format!("'{text}")
        }
        Datum::Text(text) => text.clone(),
        Datum::Count(count) => count.to_string(),
        Datum::Number(number) => number
            .map(|number| format!("{number:.4}"))
            .unwrap_or_default(),
    };
    let mut bytes = Vec::new();
    // Text is quoted whatever it holds, since a spreadsheet may also split at semicolons or tabs.
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(&mut bytes);
    let written = writer.write_record(heading).and_then(|()| {
        rows.iter()
            .try_for_each(|row| writer.write_record(row.iter().map(field)))
    });
    written.expect("the rows are of one length, and are written to memory");
    drop(writer);
    String::from_utf8_lossy(&bytes).into_owned()
}
