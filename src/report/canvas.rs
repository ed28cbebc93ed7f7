//! What all plots are made of: scales, axes, colours and wrapped text.
//!
//! A plot is as wide as a phone or a column of a paper, so that its text is never scaled down.

use maud::{Markup, html};

pub(super) const WIDTH: f64 = 360.0;
pub(super) const LINE_HEIGHT: f64 = 15.0;
/// A generous mean for the 12-point font.
pub(super) const LETTER_WIDTH: f64 = 7.0;
pub(super) const INK: &str = "#1c2430";
pub(super) const RULE: &str = "#dfe3e8";
const MOST_TICKS: f64 = 6.0;

/// The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
#[rustfmt::skip]
const COLOURS: [&str; 20] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3c3c3c", "#6a2c91", "#8c5a2b", "#7a9a01",
    "#c2002f", "#14286e", "#00b3b3", "#ff5fc8", "#8a8a8a", "#14532d", "#9d8df1", "#7a0c3c", "#b8a66a", "#35c43a",
];

/// A finished plot, in which all text is escaped.
pub(crate) struct Svg(pub(super) Markup);

impl Svg {
    pub(super) fn new(height: f64, description: &str, content: &Markup) -> Self {
        Self(html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (WIDTH) " " (height) } width=(WIDTH) height=(height)
                font-family="sans-serif" font-size="12" fill=(INK) role="img" aria-label=(printable(description)) {
                rect width=(WIDTH) height=(height) fill="#fff" {}
                (content)
            }
        })
    }

    pub(crate) fn text(&self) -> &str {
        &self.0.0
    }
}

/// No two series have the same colour.
pub(super) fn colour(series: usize) -> String {
    const GOLDEN_ANGLE: f64 = 137.508;
    let generated = || format!("hsl({:.1},60%,{}%)", series as f64 * GOLDEN_ANGLE % 360.0, 30 + 12 * (series % 3));
    COLOURS.get(series).map_or_else(generated, |&colour| colour.into())
}

/// A series also has a shape, for print without colour.
pub(super) fn marker(series: usize, x: f64, y: f64) -> Markup {
    const SHAPES: [&str; 5] = [
        "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
        "m-2.7-2.7h5.4v5.4h-5.4z",
        "m0-3.6l3.4 6h-6.8z",
        "m0-3.8l3.8 3.8-3.8 3.8-3.8-3.8z",
        "m0 3.6l3.4-6h-6.8z",
    ];
    let is_hollow = (series / SHAPES.len()) % 2 == 1;
    let fill = if is_hollow { "#fff".into() } else { colour(series) };
    html! { path d={ "M" (x) " " (y) (SHAPES[series % SHAPES.len()]) } fill=(fill) stroke=(colour(series)) {} }
}

/// XML cannot hold most control characters.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

pub(super) fn text_width(text: &str) -> f64 {
    LETTER_WIDTH * textwrap::core::display_width(text) as f64
}

/// Writes a text from `left` to the edge, on as many lines as it needs, and moves `top` below it.
pub(super) fn paragraph(text: &str, left: f64, top: &mut f64) -> Markup {
    let text = printable(text);
    let lines = textwrap::wrap(&text, ((WIDTH - left) / LETTER_WIDTH) as usize);
    let first = *top;
    *top += LINE_HEIGHT * lines.len() as f64;
    html! {
        @for (line, number) in lines.iter().zip(1..) {
            text x=(left) y=(first + LINE_HEIGHT * f64::from(number) - 3.0) { (line) }
        }
    }
}

pub(super) fn rounded(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}

/// Maps values to pixels.
pub(super) struct PlotScale {
    low: f64,
    high: f64,
    pub(super) start: f64,
    pub(super) end: f64,
}

impl PlotScale {
    /// Covers some values with a small margin, from the pixel `start` to `end`.
    pub(super) fn covering(values: impl IntoIterator<Item = f64>, start: f64, end: f64) -> Self {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().fold((f64::MAX, f64::MIN), widen);
        let margin = if high > low { (high - low) / 30.0 } else { high.abs().max(1.0) / 100.0 };
        if low > high {
            return Self { low: 0.0, high: 1.0, start, end };
        }
        Self { low: low - margin, high: high + margin, start, end }
    }

    pub(super) fn at(&self, value: f64) -> f64 {
        rounded(self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low))
    }

    /// The pixels and labels of some round values.
    pub(super) fn ticks(&self) -> Vec<(f64, String)> {
        let least = (self.high - self.low) / MOST_TICKS;
        let power = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|unit| unit * power).into_iter().find(|&step| step >= least);
        let step = step.unwrap_or(10.0 * power);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let values =
            ((self.low / step).ceil() as i64..=(self.high / step).floor() as i64).map(|tick| tick as f64 * step);
        values.map(|value| (self.at(value), format!("{value:.decimals$}"))).collect()
    }
}

/// The area of a plot, under the title of its vertical axis.
pub(super) struct PlotFrame {
    pub(super) x: PlotScale,
    pub(super) y: PlotScale,
    title: Markup,
}

impl PlotFrame {
    pub(super) const LEFT: f64 = 50.0;
    pub(super) const RIGHT: f64 = WIDTH - 14.0;

    pub(super) fn new(
        xs: impl IntoIterator<Item = f64>,
        ys: impl IntoIterator<Item = f64>,
        y_title: &str,
        height: f64,
    ) -> Self {
        let mut top = 2.0;
        let title = paragraph(y_title, 2.0, &mut top);
        let x = PlotScale::covering(xs, Self::LEFT, Self::RIGHT);
        Self { x, y: PlotScale::covering(ys, top + 8.0 + height, top + 8.0), title }
    }

    pub(super) fn bottom(&self) -> f64 {
        self.y.start
    }

    pub(super) fn y_axis(&self) -> Markup {
        html! {
            (self.title)
            @for (y, label) in self.y.ticks() {
                path d={ "M" (self.x.start) " " (y) "H" (self.x.end) } stroke=(RULE) {}
                text x=(self.x.start - 5.0) y=(rounded(y + 4.0)) text-anchor="end" { (label) }
            }
        }
    }
}

/// Upright rules from `top` to `bottom`, with their values and a title under them. It moves `bottom` below those.
pub(super) fn x_axis(scale: &PlotScale, title: &str, top: f64, bottom: &mut f64) -> Markup {
    let end = *bottom;
    *bottom += LINE_HEIGHT + 5.0;
    html! {
        @for (x, label) in scale.ticks() {
            path d={ "M" (x) " " (top) "V" (end) } stroke=(RULE) {}
            text x=(x) y=(end + LINE_HEIGHT) text-anchor="middle" { (label) }
        }
        (centred(title, scale, bottom))
    }
}

/// A title under the middle of a scale, or a paragraph if it is too long for that.
pub(super) fn centred(title: &str, scale: &PlotScale, top: &mut f64) -> Markup {
    if text_width(title) > scale.end - scale.start {
        return paragraph(title, 2.0, top);
    }
    *top += LINE_HEIGHT;
    html! { text x=((scale.start + scale.end) / 2.0) y=(*top - 3.0) text-anchor="middle" { (printable(title)) } }
}
