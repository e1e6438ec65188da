//! The world, the code and the settings that a question is asked about.

use theatre_schema::{Error, Explanation, Finding, Result};

use super::code::Code;
use super::layers::LayerNames;
use super::nodes::{is, is_shape};
use crate::causes::{Need, Question, sentence};
use crate::world::{EntityIndex, Node, World};

/// The checks look at no more of a node's descendants than this.
const MOST_DESCENDANTS: usize = 300;

pub struct Context<'w> {
    pub entities: EntityIndex<'w>,
    pub layer_names: LayerNames,
    /// Whether the nodes were examined in a running game, which gives more facts than a clip holds.
    pub is_live: bool,
    /// Whether 3D physics uses Jolt. 2D physics always uses Godot Physics.
    pub uses_jolt: bool,
    /// Empty for a question whose checks read no code.
    pub code: &'w Code,
}

/// What a question's checks have found, and what to say if they have found nothing.
pub(super) struct Outcome<'a> {
    pub(super) question: Question,
    pub(super) node: &'a Node,
    pub(super) findings: Vec<Finding>,
    /// A sentence that goes before the first finding's evidence in the verdict. It may be empty.
    pub(super) problem: &'a str,
    /// The verdict if there is no finding.
    pub(super) all_clear: &'a str,
    pub(super) not_checked: &'a [&'a str],
    pub(super) ask_next: &'a str,
}

impl<'w> Context<'w> {
    pub fn new(world: &'w World, code: &'w Code, layer_names: LayerNames, is_live: bool) -> Self {
        Self { entities: EntityIndex::of(world, &[]), layer_names, is_live, uses_jolt: false, code }
    }

    /// The nodes whose facts a question about `node` may need.
    pub fn involved(&self, node: &'w Node) -> Vec<&'w Node> {
        let siblings = self.entities.world.parent_of(node).map_or(&[][..], |parent| self.entities.children_of(parent));
        let other_shapes = siblings.iter().copied().filter(|_| is_shape(node));
        self.ancestors(node).skip(1).chain(other_shapes).chain(self.subtree(node)).collect()
    }

    /// The node itself, and then its ancestors.
    pub(super) fn ancestors(&self, node: &'w Node) -> impl Iterator<Item = &'w Node> + use<'w> {
        self.entities.world.lineage(node)
    }

    /// The node itself, and then the ancestors from which it inherits its transform, colour and visibility.
    pub(super) fn spatial_ancestors(&self, node: &'w Node) -> impl Iterator<Item = &'w Node> + use<'w> {
        self.ancestors(node).take_while(|up| up.kind.dimensions == node.kind.dimensions)
    }

    /// The node itself, and then its descendants.
    pub fn subtree(&self, node: &'w Node) -> Vec<&'w Node> {
        self.entities.subtree_of(node).into_iter().take(MOST_DESCENDANTS).collect()
    }

    /// The first node of the subtree that `fits`. `what` describes such a node for the error message.
    pub(super) fn find_below(&self, node: &'w Node, what: &str, fits: impl Fn(&Node) -> bool) -> Result<&'w Node> {
        self.subtree(node).into_iter().find(|part| fits(part)).ok_or_else(|| {
            Error::invalid(format!("`{}` is a {}, and has no {what} below it.", node.path, node.kind.class))
                .suggest("`scene_tree` find lists the nodes of a class.")
        })
    }

    /// `is_met` decides the needs that do not follow from the node's class and properties.
    pub(super) fn answer(&self, outcome: Outcome, is_met: impl Fn(Need) -> bool) -> Explanation {
        let Outcome { question, node, findings, problem, all_clear, not_checked, ask_next } = outcome;
        if !findings.is_empty() {
            return self.report(problem, findings);
        }
        let ruled_out = question.ruled_out(|need| match need {
            Need::Game => self.is_live,
            Need::Class(class) => node.is(class) || is(node, class),
            Need::Property(name) => node.property(name).is_some(),
            // `account_for_gaps` takes these causes out again if the recording has gaps.
            Need::EveryTick | Need::EveryEvent => true,
            _ => is_met(need),
        });
        Explanation { ruled_out, ask_next: ask_next.into(), ..self.inconclusive(all_clear, not_checked) }
    }

    /// An answer whose verdict is the evidence of the first finding.
    pub(super) fn report(&self, problem: &str, findings: Vec<Finding>) -> Explanation {
        let suffix = match findings.len() {
            0 | 1 => String::new(),
            2 => " There is 1 more finding.".into(),
            count => format!(" There are {} more findings.", count - 1),
        };
        let evidence = findings.first().map_or("", |first| &first.evidence);
        let verdict = format!("{problem} {evidence}{suffix}");
        Explanation { findings, ..self.inconclusive(verdict.trim_start(), &[]) }
    }

    /// An answer that neither finds a cause nor rules one out.
    pub(super) fn inconclusive(&self, verdict: &str, not_checked: &[&str]) -> Explanation {
        let (frame, not_checked) =
            (Some(self.entities.world.frame), not_checked.iter().map(|it| (*it).into()).collect());
        Explanation { verdict: sentence(verdict), frame, not_checked, ..Explanation::default() }
    }
}
