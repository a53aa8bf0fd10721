//! Line plots with intervals, as SVG that needs no style sheet.

use maud::{Markup, html};

use super::table::one_line;

/// Okabe and Ito's, which the colour-blind can tell apart. Further lines take them again, dashed.
const COLOURS: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];
const DASHES: [&str; 3] = ["none", "7 4", "2 3"];
const WIDTH: f64 = 480.0;
/// The edges of the plotting area.
const LEFT: f64 = 58.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = 260.0;
const LEGEND_ROW: f64 = 18.0;

pub struct Plot {
    pub title: String,
    pub caption: &'static str,
    pub x_label: &'static str,
    pub y_label: String,
    /// The names of x = 0, 1, 2 and so on. With none, x is a whole number.
    pub categories: Vec<String>,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub name: String,
    pub points: Vec<Point>,
}

pub struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: Option<(f64, f64)>,
}

struct Axis {
    low: f64,
    high: f64,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Ticks at a round step of at least `finest`, which span `values`.
    fn spanning(values: impl Iterator<Item = f64>, finest: f64) -> Self {
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let rough = ((high - low) / 6.0).max(finest);
        let power = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * power)
            .into_iter()
            .find(|step| *step >= rough)
            .unwrap_or(10.0 * power);
        let first = (low / step).floor() as i64;
        let last = ((high / step).ceil() as i64).max(first.saturating_add(1));
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let ticks = (first..=last).map(|count| count as f64 * step);
        Self {
            low: first as f64 * step,
            high: last as f64 * step,
            ticks: ticks
                .map(|value| (value, format!("{value:.decimals$}")))
                .collect(),
        }
    }

    fn of_categories(names: &[String]) -> Self {
        // Each gets its share of the width, at about seven pixels a letter.
        let room = ((RIGHT - LEFT) / 7.0) as usize / names.len();
        let ticks = names
            .iter()
            .enumerate()
            .map(|(at, name)| (at as f64, shortened(name, room)));
        Self {
            low: -0.5,
            high: names.len() as f64 - 0.5,
            ticks: ticks.collect(),
        }
    }

    fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        (10.0 * (from + (to - from) * (value - self.low) / (self.high - self.low))).round() / 10.0
    }
}

fn shortened(name: &str, room: usize) -> String {
    let name = one_line(name);
    match name.chars().count().checked_sub(room.max(4)) {
        // Long names are mostly paths, which differ at their ends.
        Some(excess @ 1..) => ['…']
            .into_iter()
            .chain(name.chars().skip(excess + 1))
            .collect(),
        _ => name,
    }
}

impl Plot {
    fn points(&self) -> impl Iterator<Item = &Point> {
        self.lines.iter().flat_map(|line| &line.points)
    }

    pub fn has_points(&self) -> bool {
        self.points().next().is_some()
    }

    /// It must have points.
    pub fn svg(&self) -> Markup {
        let across = match &self.categories[..] {
            [] => Axis::spanning(self.points().map(|point| point.x), 1.0),
            names => Axis::of_categories(names),
        };
        let heights = self
            .points()
            .flat_map(|point| <[f64; 2]>::from(point.interval.unwrap_or((point.y, point.y))));
        let up = Axis::spanning(heights, 1e-3);
        let (x, y) = (
            |value| across.place(value, LEFT, RIGHT),
            |value| up.place(value, BOTTOM, TOP),
        );
        // Intervals at one category stand side by side.
        let is_crowded =
            !self.categories.is_empty() && self.lines.iter().any(|line| line.points.len() > 1);
        let nudge = |line: usize| {
            if is_crowded {
                8.0 * line as f64 - 4.0 * (self.lines.len() - 1) as f64
            } else {
                0.0
            }
        };
        let lines = Vec::from_iter(
            self.lines
                .iter()
                .enumerate()
                .filter(|(_, line)| !line.points.is_empty()),
        );
        let legend = BOTTOM + if self.x_label.is_empty() { 42.0 } else { 56.0 };
        let height = legend + LEGEND_ROW * lines.len() as f64;
        html! {
            svg xmlns="http://www.w3.org/2000/svg" role="img" width=(WIDTH) height=(height)
                viewBox={ "0 0 " (WIDTH) " " (height) } font-family="sans-serif" font-size="12" {
                title { (one_line(&self.title)) }
                rect width="100%" height="100%" fill="white" {}
                text x=(LEFT) y="20" font-size="14" font-weight="bold" { (shortened(&self.title, 48)) }
                @for (value, label) in &up.ticks {
                    line x1=(LEFT) x2=(RIGHT) y1=(y(*value)) y2=(y(*value)) stroke="#ddd" {}
                    text x=(LEFT - 6.0) y=(y(*value)) dy="4" text-anchor="end" { (label) }
                }
                @for (value, label) in &across.ticks {
                    text x=(x(*value)) y=(BOTTOM + 18.0) text-anchor="middle" { (label) }
                }
                text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 34.0) text-anchor="middle" { (self.x_label) }
                text transform={ "translate(13 " ((TOP + BOTTOM) / 2.0) ") rotate(-90)" } text-anchor="middle" { (self.y_label) }
                @for (row, &(at, line)) in lines.iter().enumerate() {
                    @let (colour, dashes) = (COLOURS[at % COLOURS.len()], DASHES[at / COLOURS.len() % DASHES.len()]);
                    @let middle = legend + LEGEND_ROW * row as f64;
                    g stroke=(colour) fill=(colour) stroke-width="2" {
                        polyline fill="none" stroke-dasharray=(dashes) points={
                            @for point in &line.points { (x(point.x) + nudge(at)) "," (y(point.y)) " " }
                        } {}
                        @for point in &line.points {
                            @let centre = x(point.x) + nudge(at);
                            @if let Some((low, high)) = point.interval {
                                path stroke-width="1.25" d={ "M" (centre - 3.0) " " (y(low)) "h6m-3 0V" (y(high)) "m-3 0h6" } {}
                            }
                            circle cx=(centre) cy=(y(point.y)) r="2.5" {
                                title { (one_line(&line.name)) (format!(": {:.2}", point.y)) }
                            }
                        }
                        line x1=(LEFT) x2=(LEFT + 24.0) y1=(middle) y2=(middle) stroke-dasharray=(dashes) {}
                    }
                    text x=(LEFT + 30.0) y=(middle) dy="4" { (shortened(&line.name, 56)) }
                }
            }
        }
    }
}
