//! Plots, as SVG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::error::{Error, Result};

const WIDTH: u32 = 820;
const LEGEND_WIDTH: u32 = 210;
const LONGEST_NAME: usize = 24;
/// Thousands of topics would be thinner than a pixel each.
const MOST_BARS: usize = 600;
const FONT: (&str, u32) = ("sans-serif", 16);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
];

/// The ends of a heat map's scale.
const PALE: RGBColor = RGBColor(244, 248, 253);
const DARK: RGBColor = RGBColor(8, 69, 148);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// A finished plot, in which all text is escaped.
pub(crate) struct Svg(String);

impl Svg {
    /// The SVG.
    pub(crate) fn text(&self) -> &str {
        &self.0
    }
}

/// One axis of a plot.
pub(crate) struct Axis<'a> {
    title: &'a str,
    range: Range<f64>,
    /// What the whole numbers stand for, if the axis is not numeric.
    names: &'a [String],
}

impl<'a> Axis<'a> {
    /// An axis that covers some values.
    pub(crate) fn covering(title: &'a str, values: impl IntoIterator<Item = f64>) -> Self {
        let Range { start: low, end: high } = extremes(values);
        let margin = if high > low { (high - low) / 40.0 } else { high.abs().max(1.0) / 100.0 };
        Self { title, range: if low > high { 0.0..1.0 } else { low - margin..high + margin }, names: &[] }
    }

    /// An axis on which 0, 1 and so on stand for `names`.
    pub(crate) fn named(title: &'a str, names: &'a [String]) -> Self {
        Self { title, range: -0.5..names.len() as f64 - 0.5, names }
    }

    fn label(&self, value: f64) -> String {
        match self.names {
            [] => ((value * 1e6).round() / 1e6 + 0.0).to_string(),
            names if (value - value.round()).abs() < 1e-6 => {
                names.get(value.round() as usize).map_or(String::new(), |name| shortened(name))
            }
            _ => String::new(),
        }
    }

    fn ticks(&self, most_names: usize) -> usize {
        if self.names.is_empty() { 9 } else { self.names.len().min(most_names) + 1 }
    }
}

/// From the least value to the greatest. With no values, its start is above its end.
fn extremes(values: impl IntoIterator<Item = f64>) -> Range<f64> {
    let mut low = f64::MAX;
    let mut high = f64::MIN;
    for value in values {
        low = low.min(value);
        high = high.max(value);
    }
    low..high
}

fn shortened(name: &str) -> String {
    let mut short: String = name.chars().take(LONGEST_NAME).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if name.chars().count() > LONGEST_NAME {
        short.push('…');
    }
    short
}

fn draw(height: u32, paint: impl FnOnce(&Area) -> Drawn) -> Result<Svg> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    let painted = || {
        area.fill(&WHITE)?;
        paint(&area)?;
        area.present()
    };
    painted().map_err(|cause| Error::invalid(cause.to_string()))?;
    drop(area);
    Ok(Svg(svg))
}

fn chart<'a, 'b>(area: &'a Area<'b>, x: &Axis, y: &Axis) -> Drawn<Chart<'a, 'b>> {
    let longest = y.names.iter().map(|name| shortened(name).chars().count()).max().unwrap_or(6) as u32;
    let mut builder = ChartBuilder::on(area);
    builder.margin(14).x_label_area_size(46).y_label_area_size(34 + 8 * longest);
    let mut chart = builder.build_cartesian_2d(x.range.clone(), y.range.clone())?;
    let x_label = |value: &f64| x.label(*value);
    let y_label = |value: &f64| y.label(*value);
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).label_style(FONT).axis_desc_style(FONT);
    mesh.x_desc(x.title).x_labels(x.ticks(14)).x_label_formatter(&x_label);
    mesh.y_desc(y.title).y_labels(y.ticks(40)).y_label_formatter(&y_label).draw()?;
    Ok(chart)
}

fn legend(area: &Area, entries: impl Iterator<Item = (String, RGBColor)>) -> Drawn {
    for ((name, colour), top) in entries.zip((18..).step_by(22)) {
        area.draw(&Rectangle::new([(0, top), (14, top + 12)], colour.filled()))?;
        area.draw(&Text::new(shortened(&name), (20, top), FONT))?;
    }
    Ok(())
}

/// A line for each series. Past seven, colours come again with hollow points.
pub(crate) fn lines(x: &Axis, y: &Axis, series: &[(String, Vec<(f64, f64)>)]) -> Result<Svg> {
    draw(400.max(40 + 22 * series.len() as u32), |area| {
        let (left, right) = area.split_horizontally(WIDTH - LEGEND_WIDTH);
        let mut chart = chart(&left, x, y)?;
        let colours = COLOURS.into_iter().cycle();
        for (number, ((_, points), colour)) in series.iter().zip(colours.clone()).enumerate() {
            let style = ShapeStyle { filled: number < COLOURS.len(), ..colour.stroke_width(2) };
            chart.draw_series(LineSeries::new(points.iter().copied(), style).point_size(3))?;
        }
        let name = |(number, (name, _)): (usize, &(String, _))| {
            if number < COLOURS.len() { name.clone() } else { format!("○ {name}") }
        };
        legend(&right, series.iter().enumerate().map(name).zip(colours))
    })
}

/// A bar for each topic's difference, from the highest to the lowest.
pub(crate) fn differences(title: &str, mut values: Vec<f64>) -> Result<Svg> {
    values.sort_by(|a, b| b.total_cmp(a));
    let x = Axis { title: "Topics, in order of difference", range: 0.0..values.len() as f64, names: &[] };
    let y = Axis::covering(title, values.iter().copied().chain([0.0]));
    draw(280, |area| {
        let step = values.len().div_ceil(MOST_BARS).max(1);
        let bars = values.chunks(step).zip((0..).step_by(step)).map(|(values, start): (_, usize)| {
            let value = if values[0] > 0.0 { values[0] } else { values[values.len() - 1] };
            let end = start as f64 + if step == 1 { 0.85 } else { values.len() as f64 };
            let colour = if value < 0.0 { COLOURS[1] } else { COLOURS[0] };
            Rectangle::new([(start as f64, 0.0), (end, value)], colour.filled())
        });
        chart(area, &x, &y)?.draw_series(bars).map(drop)
    })
}

/// `values` has a row for each of `y`'s names, with a value for each of `x`'s. `marked` cells get a frame.
pub(crate) fn heat_map(x: &Axis, y: &Axis, values: &[Vec<f64>], marked: &[(usize, usize)]) -> Result<Svg> {
    let Range { start: low, end: high } = extremes(values.iter().flatten().copied());
    let share = |value: f64| if high > low { (value - low) / (high - low) } else { 1.0 };
    let colour = |share: f64| {
        let mix = |pale: u8, dark: u8| (f64::from(pale) + (f64::from(dark) - f64::from(pale)) * share) as u8;
        RGBColor(mix(PALE.0, DARK.0), mix(PALE.1, DARK.1), mix(PALE.2, DARK.2))
    };
    draw((90 + 30 * values.len() as u32).clamp(200, 640), |area| {
        let (left, right) = area.split_horizontally(WIDTH - 100);
        let mut chart = chart(&left, x, y)?;
        let has_room = x.names.len() <= 12 && y.names.len() <= 24;
        let corners = |column: usize, row: usize| [-0.5, 0.5].map(|half| (column as f64 + half, row as f64 + half));
        for (row, values) in values.iter().enumerate() {
            for (column, &value) in values.iter().enumerate() {
                let ink = if share(value) > 0.55 { &WHITE } else { &BLACK };
                let style =
                    TextStyle::from((FONT.0, 14).into_font()).color(ink).pos(Pos::new(HPos::Center, VPos::Center));
                chart.draw_series([Rectangle::new(corners(column, row), colour(share(value)).filled())])?;
                if has_room {
                    chart.draw_series([Text::new(format!("{value:.4}"), (column as f64, row as f64), style)])?;
                }
            }
        }
        chart.draw_series(
            marked.iter().map(|&(column, row)| Rectangle::new(corners(column, row), COLOURS[4].stroke_width(3))),
        )?;
        legend(
            &right,
            [1.0, 0.75, 0.5, 0.25, 0.0]
                .into_iter()
                .map(|share| (format!("{:.4}", low + (high - low) * share), colour(share))),
        )
    })
}

/// The percentiles that a box and its whiskers show.
struct BoxPlot {
    least: f64,
    lower: f64,
    median: f64,
    upper: f64,
    most: f64,
}

impl BoxPlot {
    fn of(sample: &[f64]) -> Self {
        let mut sorted = sample.to_vec();
        sorted.sort_by(f64::total_cmp);
        let percentile = |percent: usize| sorted.get(sorted.len() * percent / 100).copied().unwrap_or(0.0);
        Self {
            least: percentile(5),
            lower: percentile(25),
            median: percentile(50),
            upper: percentile(75),
            most: percentile(95),
        }
    }
}

/// For each name, a box from the lower quartile to the upper, with the median, and whiskers to the 5th and 95th percentiles.
pub(crate) fn spreads(title: &str, names: &[String], samples: &[&[f64]]) -> Result<Svg> {
    // The axis counts upwards, and the first name belongs at the top.
    let names: Vec<String> = names.iter().rev().cloned().collect();
    let boxes: Vec<BoxPlot> = samples.iter().rev().map(|sample| BoxPlot::of(sample)).collect();
    let x = Axis::covering(title, boxes.iter().map(|plot| plot.most).chain([0.0]));
    draw(90 + 34 * names.len() as u32, |area| {
        let mut chart = chart(area, &x, &Axis::named("", &names))?;
        for (row, &BoxPlot { least, lower, median, upper, most }) in (0..).map(f64::from).zip(&boxes) {
            chart.draw_series([Rectangle::new([(lower, row - 0.3), (upper, row + 0.3)], COLOURS[5].filled())])?;
            let lines = [vec![(least, row), (most, row)], vec![(median, row - 0.3), (median, row + 0.3)]];
            chart.draw_series(lines.map(|line| PathElement::new(line, COLOURS[6].stroke_width(2))))?;
        }
        Ok(())
    })
}
