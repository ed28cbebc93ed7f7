//! Plots, as SVG. A mark that stands for a topic has its number in `data-topic`, for the page's script.

use foldhash::HashSet;
use maud::{Markup, html};

use super::canvas::{
    INK, LINE_HEIGHT, PlotFrame, PlotScale, Svg, WIDTH, centred, colour, marker, paragraph, printable, rounded,
    text_width, x_axis,
};

const GAIN: usize = 0;
const LOSS: usize = 1;
/// Thousands of topics would be thinner than a pixel each.
const MOST_BARS: usize = 300;
/// Among more points than this, only half as many get labels.
const MOST_LABELS: usize = 26;

/// A line for each series. Each is a group, which the page's style can single out.
pub(crate) fn lines(x_title: &str, y_title: &str, series: &[(String, Vec<(f64, f64)>)]) -> Svg {
    const MOST_MARKERS: usize = 40;
    let points = || series.iter().flat_map(|(_, points)| points);
    let frame = PlotFrame::new(points().map(|point| point.0), points().map(|point| point.1), y_title, 230.0);
    let mut bottom = frame.bottom();
    let content = html! {
        (frame.y_axis())
        (x_axis(&frame.x, x_title, frame.y.end, &mut bottom))
        @for (number, (name, points)) in series.iter().enumerate() {
            @let pixels = Vec::from_iter(points.iter().map(|&(x, y)| (frame.x.at(x), frame.y.at(y))));
            @let path = Vec::from_iter(pixels.iter().map(|(x, y)| format!("{x},{y}"))).join(" ");
            g.series {
                title { (printable(name)) }
                polyline points=(path) fill="none" stroke=(colour(number)) stroke-width="1.5" {}
                @for &(x, y) in pixels.iter().filter(|_| pixels.len() <= MOST_MARKERS) { (marker(number, x, y)) }
                @if series.len() > 1 {
                    path d={ "M4 " (bottom + 8.0) "h22" } stroke=(colour(number)) stroke-width="1.5" {}
                    (marker(number, 15.0, bottom + 8.0))
                    (paragraph(name, 32.0, &mut bottom))
                }
            }
        }
    };
    Svg::new(bottom + 4.0, &format!("{y_title} against {x_title}"), &content)
}

/// One measure of two systems, on each topic.
pub(crate) struct TopicPairs<'a> {
    pub(crate) measure: &'a str,
    pub(crate) ids: &'a [String],
    pub(crate) baseline: (&'a str, &'a [f64]),
    pub(crate) system: (&'a str, &'a [f64]),
}

impl TopicPairs<'_> {
    fn difference(&self, topic: usize) -> f64 {
        self.system.1[topic] - self.baseline.1[topic]
    }

    fn colour(&self, topic: usize) -> String {
        match self.difference(topic) {
            0.0 => "#8a8a8a".into(),
            difference => colour(if difference > 0.0 { GAIN } else { LOSS }),
        }
    }

    fn tooltip(&self, topic: usize) -> Markup {
        let values = format!("{:.4} → {:.4}", self.baseline.1[topic], self.system.1[topic]);
        html! { title { (printable(&self.ids[topic])) ": " (values) } }
    }

    /// The topics, from the greatest key to the least.
    fn ordered_by(&self, key: impl Fn(f64) -> f64) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.ids.len());
        order.sort_by(|&a, &b| key(self.difference(b)).total_cmp(&key(self.difference(a))));
        order
    }

    /// A point for each topic. Those that differ most get their ids first, while there is room.
    pub(crate) fn scatter(&self) -> Svg {
        let values = || self.baseline.1.iter().chain(self.system.1).copied();
        let title = |(name, _): (&str, _)| format!("{} of {name}", self.measure);
        let frame = PlotFrame::new(values(), values(), &title(self.system), 260.0);
        let mut bottom = frame.bottom();
        let mut covered = HashSet::default();
        let mut points = Vec::new();
        for topic in self.ordered_by(f64::abs) {
            let x = frame.x.at(self.baseline.1[topic]);
            let y = frame.y.at(self.system.1[topic]);
            // A point that would hide behind another only adds to the file.
            if covered.insert(((x / 2.0) as i32, (y / 2.0) as i32)) {
                points.push((topic, x, y));
            }
        }
        let mut labels = PointLabels::new(&frame, &points);
        let content = html! {
            (frame.y_axis())
            (x_axis(&frame.x, &title(self.baseline), frame.y.end, &mut bottom))
            path d={ "M" (frame.x.start) " " (frame.y.start) "L" (frame.x.end) " " (frame.y.end) } stroke="#8a8a8a" {}
            @for &(topic, x, y) in points.iter().rev() {
                circle cx=(x) cy=(y) r="3.5" fill=(self.colour(topic)) opacity=".75" data-topic=(topic) { (self.tooltip(topic)) }
            }
            @for &(topic, x, y) in points.iter().take(if points.len() > MOST_LABELS { MOST_LABELS / 2 } else { MOST_LABELS }) {
                @let id = printable(&self.ids[topic]);
                @if let Some((left, baseline)) = labels.place(x, y, text_width(&id)) {
                    text x=(left) y=(baseline) data-topic=(topic) { (id) }
                }
            }
        };
        Svg::new(bottom + 4.0, &format!("{} against {}", title(self.system), title(self.baseline)), &content)
    }

    /// A bar for each topic's difference, from the highest to the lowest.
    pub(crate) fn differences(&self) -> Svg {
        const NAMED: usize = 8;
        const LEAST_SLOT_FOR_ID: f64 = 11.0;
        const LONGEST_UPRIGHT_ID: f64 = 60.0;
        let order = self.ordered_by(|difference| difference);
        // Of the topics that share a bar, the one that differs most stands for them.
        let extreme =
            |topics: &[usize]| if self.difference(topics[0]) > 0.0 { topics[0] } else { topics[topics.len() - 1] };
        let bars = Vec::from_iter(order.chunks(order.len().div_ceil(MOST_BARS).max(1)).map(extreme));
        let heights = order.iter().map(|&topic| self.difference(topic)).chain([0.0]);
        let title = format!("Difference in {}", self.measure);
        let frame = PlotFrame::new([], heights, &title, 220.0);
        let slot = (PlotFrame::RIGHT - PlotFrame::LEFT) / bars.len() as f64;
        let longest = self.ids.iter().map(|id| text_width(id)).fold(0.0, f64::max);
        let names_all = slot >= LEAST_SLOT_FOR_ID && longest <= LONGEST_UPRIGHT_ID;
        let mut bottom = frame.bottom() + 4.0 + if names_all { longest } else { 0.0 };
        let named = |topics: &mut dyn Iterator<Item = &usize>, sign: f64| {
            let differing = topics.filter(|&&topic| sign * self.difference(topic) > 0.0).take(NAMED);
            Vec::from_iter(differing.map(|&topic| self.ids[topic].as_str())).join(", ")
        };
        let ends = [("Leftmost", named(&mut order.iter(), 1.0)), ("Rightmost", named(&mut order.iter().rev(), -1.0))];
        let content = html! {
            (frame.y_axis())
            @for (place, &topic) in bars.iter().enumerate() {
                @let left = PlotFrame::LEFT + slot * place as f64;
                @let end = frame.y.at(self.difference(topic));
                @let zero = frame.y.at(0.0);
                rect x=(rounded(left)) y=(end.min(zero)) width=(rounded(slot * 0.9)) height=(rounded((end - zero).abs()))
                    fill=(self.colour(topic)) data-topic=(topic) { (self.tooltip(topic)) }
                @if names_all {
                    @let turn = format!("translate({} {}) rotate(-90)", rounded(left + slot / 2.0 + 3.0), frame.bottom() + 3.0);
                    text transform=(turn) text-anchor="end" data-topic=(topic) { (printable(&self.ids[topic])) }
                }
            }
            (centred("Topics, in order of difference", &frame.x, &mut bottom))
            @for (end, ids) in ends.iter().filter(|(_, ids)| !names_all && !ids.is_empty()) {
                (paragraph(&format!("{end}: {ids}"), 2.0, &mut bottom))
            }
        };
        Svg::new(bottom + 4.0, &title, &content)
    }
}

/// Finds room for labels beside points.
struct PointLabels<'a> {
    frame: &'a PlotFrame,
    /// The left, top, right and bottom of each point and label.
    taken: Vec<[f64; 4]>,
}

impl<'a> PointLabels<'a> {
    const HEIGHT: f64 = 11.0;
    const GAP: f64 = 5.0;

    fn new(frame: &'a PlotFrame, points: &[(usize, f64, f64)]) -> Self {
        Self { frame, taken: points.iter().map(|&(_, x, y)| [x - 2.0, y - 2.0, x + 2.0, y + 2.0]).collect() }
    }

    /// Where a label's text starts, if it fits on any side of its point.
    fn place(&mut self, x: f64, y: f64, width: f64) -> Option<(f64, f64)> {
        let level = y - Self::HEIGHT / 2.0;
        let corners = [
            (x + Self::GAP, level),
            (x - Self::GAP - width, level),
            (x - width / 2.0, y - Self::GAP - Self::HEIGHT),
            (x - width / 2.0, y + Self::GAP),
        ];
        let is_free = |[left, top, right, bottom]: &[f64; 4]| {
            let overlaps = |other: &[f64; 4]| {
                *left < other[2] + 2.0 && other[0] < *right + 2.0 && *top < other[3] && other[1] < *bottom
            };
            let is_inside = *left >= self.frame.x.start && *right <= WIDTH && *top >= self.frame.y.end - 6.0;
            is_inside && *bottom <= self.frame.bottom() + 2.0 && !self.taken.iter().any(overlaps)
        };
        let area =
            corners.map(|(left, top)| [left, top, left + width, top + Self::HEIGHT]).into_iter().find(is_free)?;
        self.taken.push(area);
        Some((rounded(area[0]), rounded(area[3] - 1.0)))
    }
}

/// One side of a heat map: its parameter, and that one's values.
pub(crate) type HeatAxis<'a> = (&'a str, &'a [String]);

/// Values that are too long for an axis are numbered there, and listed under the plot.
fn short_names((title, names): HeatAxis, key: &mut Vec<String>) -> Vec<String> {
    if names.iter().all(|name| text_width(name) < PlotFrame::LEFT - 6.0) {
        return names.iter().map(|name| printable(name)).collect();
    }
    key.extend(names.iter().zip(1..).map(|(name, number)| format!("{title} #{number}: {name}")));
    (1..=names.len()).map(|number| format!("#{number}")).collect()
}

/// `values` has a row for each of `y`'s names, with a value for each of `x`'s. `marked` cells get a frame.
pub(crate) fn heat_map(x: HeatAxis, y: HeatAxis, values: &[Vec<f64>], marked: &[(usize, usize)]) -> Svg {
    const PALE: [f64; 3] = [244.0, 248.0, 253.0];
    const DARK: [f64; 3] = [8.0, 69.0, 148.0];
    let low = values.iter().flatten().copied().fold(f64::MAX, f64::min);
    let high = values.iter().flatten().copied().fold(f64::MIN, f64::max);
    let share = |value: f64| if high > low { (value - low) / (high - low) } else { 1.0 };
    let shade = |value: f64| {
        let [red, green, blue] = [0, 1, 2].map(|part| (PALE[part] + (DARK[part] - PALE[part]) * share(value)) as u8);
        format!("#{red:02x}{green:02x}{blue:02x}")
    };
    let mut key = vec![format!("From {low:.4} (pale) to {high:.4} (dark)")];
    let x_names = short_names(x, &mut key);
    let y_names = short_names(y, &mut key);
    let frame = PlotFrame::new([], [], y.0, (26.0 * y_names.len() as f64).min(300.0));
    let width = (PlotFrame::RIGHT - PlotFrame::LEFT) / x_names.len() as f64;
    let height = (frame.bottom() - frame.y.end) / y_names.len() as f64;
    let left = |column: usize| rounded(PlotFrame::LEFT + width * column as f64);
    let top = |row: usize| rounded(frame.bottom() - height * (row + 1) as f64);
    let x_step = (x_names.iter().map(|name| text_width(name) + 6.0).fold(0.0, f64::max) / width).ceil() as usize;
    let has_room = width >= text_width("0.000") && height >= LINE_HEIGHT;
    let mut bottom = frame.bottom() + LINE_HEIGHT + 5.0;
    let content = html! {
        (paragraph(y.0, 2.0, &mut 2.0))
        @for (row, values) in values.iter().enumerate() {
            @for (column, &value) in values.iter().enumerate() {
                rect x=(left(column)) y=(top(row)) width=(rounded(width + 0.2)) height=(rounded(height + 0.2)) fill=(shade(value)) {
                    title { (printable(&format!("{}, {}: {value:.4}", x.1[column], y.1[row]))) }
                }
                @if has_room {
                    text x=(rounded(left(column) + width / 2.0)) y=(rounded(top(row) + height / 2.0 + 4.0)) text-anchor="middle"
                        fill=(if share(value) > 0.55 { "#fff" } else { INK }) { (format!("{value:.3}")) }
                }
            }
        }
        @for &(column, row) in marked {
            rect x=(left(column)) y=(top(row)) width=(rounded(width)) height=(rounded(height)) fill="none" stroke="#e69f00" stroke-width="3" {}
        }
        @for (column, name) in x_names.iter().enumerate().step_by(x_step.max(1)) {
            text x=(rounded(left(column) + width / 2.0)) y=(frame.bottom() + LINE_HEIGHT) text-anchor="middle" { (name) }
        }
        @for (row, name) in y_names.iter().enumerate().step_by((LINE_HEIGHT / height).ceil() as usize) {
            text x=(PlotFrame::LEFT - 5.0) y=(rounded(top(row) + height / 2.0 + 4.0)) text-anchor="end" { (name) }
        }
        (centred(x.0, &frame.x, &mut bottom))
        @for line in &key { (paragraph(line, 2.0, &mut bottom)) }
    };
    Svg::new(bottom + 4.0, &format!("Scores by {} and {}", x.0, y.0), &content)
}

/// A row for each name, written out above what `draw` makes of its number, the scale and its middle.
fn rows(title: &str, names: &[String], values: Vec<f64>, draw: impl Fn(usize, &PlotScale, f64) -> Markup) -> Svg {
    const ROW_HEIGHT: f64 = 16.0;
    let scale = PlotScale::covering(values, 18.0, PlotFrame::RIGHT - 4.0);
    let mut bottom = 2.0;
    let mut rows = Vec::new();
    for (number, name) in names.iter().enumerate() {
        rows.push(paragraph(name, 2.0, &mut bottom));
        rows.push(draw(number, &scale, bottom + ROW_HEIGHT / 2.0 - 1.0));
        bottom += ROW_HEIGHT;
    }
    let content = html! {
        (x_axis(&scale, title, 2.0, &mut bottom))
        @for row in rows { (row) }
    };
    Svg::new(bottom + 4.0, title, &content)
}

/// A point for each name's value.
pub(crate) fn dots(title: &str, names: &[String], values: &[f64]) -> Svg {
    rows(title, names, values.into(), |number, scale, y| marker(0, scale.at(values[number]), y))
}

/// For each name, a box from the lower quartile to the upper, with the median, and whiskers to the 5th and 95th percentiles.
pub(crate) fn spreads(title: &str, names: &[String], samples: &[&[f64]]) -> Svg {
    let percentiles = |sample: &&[f64]| {
        let mut sorted = sample.to_vec();
        sorted.sort_by(f64::total_cmp);
        [5, 25, 50, 75, 95].map(|percent| sorted.get(sorted.len() * percent / 100).copied().unwrap_or(0.0))
    };
    let boxes = Vec::from_iter(samples.iter().map(percentiles));
    rows(title, names, boxes.iter().flatten().copied().chain([0.0]).collect(), |number, scale, y| {
        let [least, lower, median, upper, most] = boxes[number].map(|value| scale.at(value));
        html! {
            rect x=(lower) y=(y - 5.0) width=(rounded(upper - lower)) height="10" fill="#56b4e9" {}
            path d={ "M" (least) " " (y) "H" (most) "M" (median) " " (y - 5.0) "v10" } stroke=(INK) stroke-width="1.5" {}
        }
    })
}
