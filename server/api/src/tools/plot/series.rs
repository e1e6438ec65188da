//! What a series plot shows: lines of values, from a clip's tables or from a query.

use serde::Deserialize;
use serde_json::Value;
use theatre_clips::{Reader, posed, sql};
use theatre_core::json::{json_to_variant, variant_to_json};
use theatre_core::trajectory::Span;
use theatre_core::world::{Node, World, numbers};
use theatre_schema::{
    Error, ErrorCode, NodeType, ObjectRef, Result, SeriesPlotRequest, Variant, did_you_mean, plotted,
};

use super::{Frames, MOST_SQL_ROWS, Marker, OTHER, PALETTE, PoseRow, markers, query_rows};

const MOST_PANELS: usize = 8;
const MOST_CATEGORIES: usize = 12;
const AXES: [&str; 4] = ["x", "y", "z", "w"];
const FROM_POSE: [&str; 6] = ["position", "velocity", "speed", "rotation_deg", "scale", "visible"];

#[derive(Default)]
pub(super) struct Chart {
    pub(super) x_name: String,
    pub(super) panels: Vec<Panel>,
    pub(super) markers: Vec<Marker>,
    pub(super) notes: Vec<String>,
}

/// Values of one kind, which share a scale.
#[derive(Default)]
pub(super) struct Panel {
    pub(super) title: String,
    pub(super) lines: Vec<Line>,
    /// For a panel of text values, the text that each of the levels 0, 1, 2 and so on stands for.
    pub(super) categories: Vec<String>,
}

pub(super) struct Line {
    pub(super) label: String,
    /// The line has a gap wherever a value is NaN.
    pub(super) points: Vec<(f64, f64)>,
}

#[derive(Deserialize)]
struct ValueRow {
    node_id: i32,
    frame: i32,
    end_frame: i32,
    value: Value,
}

impl Chart {
    pub(super) fn gather(clip: &Reader, request: &SeriesPlotRequest, frames: Frames) -> Result<Self> {
        let has_range = request.from_frame.or(request.to_frame).is_some();
        let mut chart = match (request.sql.trim(), request.nodes.is_empty()) {
            ("", false) => Self::of_nodes(clip, request, frames)?,
            (sql, true) if !sql.is_empty() && request.properties.is_empty() && !has_range => Self::of_query(clip, sql)?,
            _ => {
                let message = "A series takes either `nodes`, with `properties` and frames, or `sql` alone.";
                return Err(Error::invalid(message)
                    .suggest(r#"For example: {"nodes": ["Player"], "properties": ["position.y"]}."#));
            }
        };
        if chart.panels.len() > MOST_PANELS {
            let message =
                format!("A picture holds {MOST_PANELS} strips: one for each column, property or axis of a vector.");
            return Err(Error::new(ErrorCode::LimitExceeded, message).suggest("Split the question into two plots."));
        }
        let left_out =
            chart.panels.iter_mut().map(|panel| panel.lines.drain(panel.lines.len().min(PALETTE.len())..).count());
        if let count @ 1.. = left_out.sum::<usize>() {
            chart.notes.push(format!("{count} more lines are not drawn."));
        }
        if chart.x_name == "frame" {
            chart.markers = markers(clip, frames)?;
        }
        Ok(chart)
    }

    fn of_nodes(clip: &Reader, request: &SeriesPlotRequest, frames: Frames) -> Result<Self> {
        let mut world = clip.world(frames.0, frames.1)?;
        let mut ids = Vec::new();
        for pattern in &request.nodes {
            let mut matching = match clip.resolve_object(pattern)? {
                Some(id) => vec![add_as_node(&mut world, clip.object_at(id, frames.1)?)],
                None => chosen_nodes(clip, &world, std::slice::from_ref(pattern))?,
            };
            matching.retain(|id| !ids.contains(id));
            ids.extend(matching);
        }
        let mut chart = Self { x_name: "frame".into(), ..Self::default() };
        if let count @ 1.. = ids.drain(ids.len().min(PALETTE.len())..).count() {
            chart.notes.push(format!("{count} more nodes are not drawn."));
        }
        let first = &world.nodes[&ids[0]];
        let numbers_of_object =
            first.properties.iter().filter(|(_, value)| is_object(first) && value.as_number().is_some());
        let mut defaults: Vec<_> = numbers_of_object.map(|(name, _)| name.to_string()).collect();
        if defaults.is_empty() {
            defaults.push("position".into());
        }
        let properties = if request.properties.is_empty() { defaults.as_slice() } else { &request.properties };
        // Each axis of a vector gets a panel of its own. On a shared scale, a long walk would make a jump look flat.
        let mut titles = Vec::new();
        for property in properties.iter().take(MOST_PANELS + 1).map(|property| property.trim().replace(':', ".")) {
            let latest = member_values(clip, first, &property, frames)?.pop().map(|span| span.value);
            match latest.or_else(|| first.read(&property)).as_ref().and_then(numbers).map(|vector| vector.len()) {
                Some(length @ 2..=4) => titles.extend(AXES[..length].iter().map(|axis| format!("{property}.{axis}"))),
                _ => titles.push(property),
            }
        }
        for property in titles.iter().take(MOST_PANELS + 1) {
            chart.panels.push(Panel::of_property(clip, &world, &ids, property, frames)?);
        }
        Ok(chart)
    }

    /// A column of text splits the rows into lines.
    fn of_query(clip: &Reader, sql: &str) -> Result<Self> {
        let table = clip.select(sql, MOST_SQL_ROWS + 1)?;
        let is_text = |column: &usize| {
            table.rows.iter().any(|row| row[*column].as_str().is_some_and(|text| text.parse::<f64>().is_err()))
        };
        let (names, values): (Vec<_>, Vec<_>) = (0..table.columns.len()).partition(is_text);
        let Some((x, values)) = values.split_first().filter(|(_, values)| !values.is_empty() && !table.rows.is_empty())
        else {
            let message = format!("The query gave {} rows and {} columns of numbers.", table.rows.len(), values.len());
            return Err(Error::invalid(message).suggest(
                "A series needs rows, and two such columns: SELECT frame, speed FROM motion WHERE path = 'Player'.",
            ));
        };
        let mut rows: Vec<_> = table.rows.iter().take(MOST_SQL_ROWS).map(|row| (real(&row[*x]), row)).collect();
        rows.retain(|(x, _)| x.is_finite());
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let panel = |column: &usize| {
            let mut panel = Panel { title: table.columns[*column].clone(), ..Panel::default() };
            for (x, row) in &rows {
                let label = names.iter().filter_map(|name| row[*name].as_str()).collect::<Vec<_>>().join(" ");
                panel.line(label).push((*x, real(&row[*column])));
            }
            panel
        };
        let mut notes = Vec::new();
        if table.rows.len() > MOST_SQL_ROWS {
            notes.push(format!("Only the first {MOST_SQL_ROWS} rows are drawn."));
        }
        let panels = values.iter().take(MOST_PANELS + 1).map(panel).collect();
        Ok(Self { x_name: table.columns[*x].clone(), panels, notes, ..Self::default() })
    }

    /// Adds the lines of the other clip. Each clip gets half of the colours.
    pub(super) fn add_other(&mut self, other: Self) {
        let mut left_out = 0;
        for mut theirs in other.panels {
            let Some(panel) = self.panels.iter_mut().find(|panel| panel.title == theirs.title) else { continue };
            for lines in [&mut panel.lines, &mut theirs.lines] {
                left_out += lines.drain(lines.len().min(PALETTE.len() / 2)..).count();
            }
            let levels: Vec<_> = theirs.categories.iter().map(|name| panel.level(&Variant::text(name))).collect();
            for Line { label, mut points } in theirs.lines {
                for (_, y) in points.iter_mut().filter(|(_, y)| y.is_finite()) {
                    *y = levels.get(*y as usize).copied().unwrap_or(*y);
                }
                panel.lines.push(Line { label: (label + OTHER).trim_start().into(), points });
            }
        }
        if left_out > 0 {
            self.notes.push(format!("{left_out} more lines of the two runs are not drawn."));
        }
    }

    pub(super) fn summary(&self) -> Vec<plotted::Line> {
        let describe = |panel: &Panel, line: &Line| {
            let values = || line.points.iter().map(|(_, y)| *y).filter(|_| panel.categories.is_empty());
            let label = format!("{}: {}", panel.title, line.label).trim_end_matches(": ").into();
            let (min, max) = (values().reduce(f64::min), values().reduce(f64::max));
            plotted::Line { label, min, max, last: values().next_back() }
        };
        self.panels.iter().flat_map(|panel| panel.lines.iter().map(move |line| describe(panel, line))).collect()
    }
}

impl Panel {
    fn of_property(clip: &Reader, world: &World, ids: &[i32], property: &str, frames: Frames) -> Result<Self> {
        let name = property.split('.').next().unwrap_or_default();
        let (mut spans, mut own) = (Vec::new(), Vec::new());
        for node in ids.iter().map(|id| &world.nodes[id]) {
            let held = member_values(clip, node, property, frames)?;
            own.extend((held.is_empty() && !is_object(node)).then_some(node.id));
            spans.extend(held.into_iter().map(|span| (node, span)));
        }
        let (recorded, others): (Vec<i32>, Vec<i32>) =
            own.iter().partition(|id| world.nodes[id].property(name).is_some());
        let values = query_rows(clip, sql::PLOT_VALUES, &recorded, frames, name)?.into_iter().map(|row: ValueRow| {
            let properties = vec![(name.into(), json_to_variant(&row.value))];
            (row.node_id, row.frame, row.end_frame, Node { properties, ..Node::default() })
        });
        let poses = query_rows(clip, sql::PLOT_POSES, &others, frames, "")?.into_iter();
        let poses = poses.map(|row: PoseRow| (row.node_id, row.frame, row.end_frame, posed(&row.pose, row.visible)));
        spans.extend(values.chain(poses).filter_map(|(id, first, last, state)| {
            let node = &world.nodes[&id];
            Some((node, Span { first, last, value: Node { kind: node.kind.clone(), ..state }.read(property)? }))
        }));
        let mut panel = Self { title: property.into(), ..Self::default() };
        for (node, Span { first: frame, last: end_frame, value }) in spans {
            let y = panel.level(&value);
            let label = if is_object(node) { format!("{} {}", node.path, node.kind.class) } else { node.path.clone() };
            let points = panel.line(label);
            // An earlier node had the same path, so the line gets a gap between the two.
            if points.last().is_some_and(|(last, _)| *last + 1.0 < frame.into()) {
                points.push((frame.into(), f64::NAN));
            }
            points.push((frame.into(), y));
            if end_frame > frame {
                points.push((end_frame.into(), y));
            }
        }
        if panel.lines.is_empty() {
            let first = &world.nodes[&ids[0]];
            let recorded = clip.property_names(&first.path)?;
            let of_pose = FROM_POSE.into_iter().filter(|_| !is_object(first));
            let known: Vec<_> = recorded.iter().map(String::as_str).chain(of_pose).collect();
            let all = || format!("It has: {}.", known.iter().take(30).copied().collect::<Vec<_>>().join(", "));
            return Err(Error::invalid(format!("The clip has no `{property}` of `{}`.", first.path)).suggest(
                did_you_mean(if first.property(name).is_some() { property } else { name }, known.iter().copied())
                    .unwrap_or_else(all),
            ));
        }
        Ok(panel)
    }

    /// The y value at which to draw a value. Each distinct value that is not a number gets a level of its own.
    fn level(&mut self, value: &Variant) -> f64 {
        let json = variant_to_json(value, None);
        let is_not_finite = matches!(json.as_str(), Some("NaN" | "nan" | "Infinity" | "inf" | "-Infinity" | "-inf"));
        if json.is_null() || json.is_number() || is_not_finite {
            return real(&json);
        }
        let mut name = json.as_str().map_or_else(|| json.to_string(), String::from);
        if self.categories.is_empty() && json.is_boolean() {
            self.categories = vec!["false".into(), "true".into()];
        } else if self.categories.len() >= MOST_CATEGORIES && !self.categories.contains(&name) {
            name = "(others)".into();
        }
        if !self.categories.contains(&name) {
            self.categories.push(name.clone());
        }
        self.categories.iter().position(|known| *known == name).unwrap_or_default() as f64
    }

    fn line(&mut self, label: String) -> &mut Vec<(f64, f64)> {
        let place = self.lines.iter().rposition(|line| line.label == label).unwrap_or_else(|| {
            self.lines.push(Line { label, points: Vec::new() });
            self.lines.len() - 1
        });
        &mut self.lines[place].points
    }
}

/// Adds an object to `world` as a node with a negative id and no position, and returns that id.
fn add_as_node(world: &mut World, ObjectRef { id, class, members, .. }: ObjectRef) -> i32 {
    let properties = members.into_iter().map(|it| (it.name.into(), it.value.unwrap_or_default())).collect();
    let kind = NodeType { class, ..NodeType::default() }.into();
    world.nodes.insert(-id, Node { id: -id, path: format!("#{id}"), kind, properties, ..Node::default() });
    -id
}

fn is_object(node: &Node) -> bool {
    node.id < 0
}

/// Returns the values of a property such as `stats.cell.x` that leads to a member of an object, and none for another.
fn member_values(clip: &Reader, node: &Node, property: &str, (from, to): Frames) -> Result<Vec<Span>> {
    let steps: Vec<_> = property.split('.').collect();
    if !is_object(node) && (node.property(steps[0]).is_none() || node.read(property).is_some()) {
        return Ok(Vec::new());
    }
    let shortest = if is_object(node) { 1 } else { 2 };
    // The longest name that is recorded counts, and the other steps lead into its value.
    for length in (shortest..=steps.len()).rev() {
        let (name, rest) = (steps[..length].join(":"), steps[length - 1..].join("."));
        let (id, path) = (("id", node.id.into()), ("path", node.path.as_str().into()));
        let rows: Vec<ValueRow> =
            clip.rows(sql::PLOT_MEMBERS, &[id, path, ("name", name.into()), ("from", from.into()), ("to", to.into())])?;
        if !rows.is_empty() {
            let span = |row: &ValueRow| {
                let properties = vec![(steps[length - 1].into(), json_to_variant(&row.value))];
                let value = Node { properties, ..Node::default() }.read(&rest)?;
                Some(Span { first: row.frame, last: row.end_frame, value })
            };
            return Ok(rows.iter().filter_map(span).collect());
        }
    }
    Ok(Vec::new())
}

/// The ids of the nodes in `world` that match the patterns, in the order of the patterns.
pub(super) fn chosen_nodes(clip: &Reader, world: &World, patterns: &[String]) -> Result<Vec<i32>> {
    let mut ids = Vec::new();
    for pattern in patterns {
        let mut matching = clip.node_ids(pattern, "")?;
        matching.retain(|id| world.nodes.contains_key(id));
        if matching.is_empty() {
            return Err(Error::new(ErrorCode::NodeNotFound, format!("`{pattern}` does not exist in these frames."))
                .suggest("Widen `from_frame` and `to_frame`."));
        }
        matching.retain(|id| !ids.contains(id));
        ids.extend(matching);
    }
    Ok(ids)
}

/// A cell as a number, or NaN if it is not one.
pub(super) fn real(cell: &Value) -> f64 {
    cell.as_f64().or(cell.as_bool().map(f64::from)).or_else(|| cell.as_str()?.parse().ok()).unwrap_or(f64::NAN)
}
