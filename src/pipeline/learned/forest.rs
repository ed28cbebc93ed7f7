//! Regression trees, from LightGBM's text files and XGBoost's JSON.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::input;

/// LightGBM takes values as small as this for zero.
const NEARLY_ZERO: f64 = 1e-35_f32 as f64;

enum TreeNode {
    Leaf(f64),
    Split {
        feature: usize,
        /// A value that is no greater goes to the first child.
        threshold: f64,
        children: [usize; 2],
        /// Where zero goes, if that stands for a missing value.
        if_zero: Option<usize>,
    },
}

/// Its root is first.
type Tree = Vec<TreeNode>;

pub(crate) struct Forest {
    path: PathBuf,
    trees: Vec<Tree>,
    features: usize,
    /// Whether values are rounded to single precision first, as XGBoost's are.
    is_single: bool,
}

/// The list that follows `name=` on one of some lines.
fn listed<T: FromStr>(lines: &str, name: &str) -> Option<Vec<T>> {
    let list = lines.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    list.split_whitespace().map(|item| item.parse().ok()).collect()
}

fn lightgbm_tree(lines: &str) -> Option<Tree> {
    const CATEGORICAL: u8 = 1;
    const MISSING_GOES_LEFT: u8 = 2;
    const ZERO_IS_MISSING: u8 = 4;
    let features: Vec<usize> = listed(lines, "split_feature")?;
    let thresholds: Vec<f64> = listed(lines, "threshold")?;
    let kinds: Vec<u8> = listed(lines, "decision_type")?;
    let [lefts, rights]: [Vec<i64>; 2] = [listed(lines, "left_child")?, listed(lines, "right_child")?];
    if kinds.iter().any(|kind| kind & CATEGORICAL != 0) || listed(lines, "is_linear") == Some(vec![1]) {
        return None;
    }
    // Leaves have the complements of their numbers.
    let place = |child: i64| if child < 0 { features.len() + !child as usize } else { child as usize };
    let mut tree = Tree::new();
    for (node, &feature) in features.iter().enumerate() {
        let children = [place(*lefts.get(node)?), place(*rights.get(node)?)];
        let kind = *kinds.get(node)?;
        let if_zero = (kind & ZERO_IS_MISSING != 0).then(|| children[usize::from(kind & MISSING_GOES_LEFT == 0)]);
        tree.push(TreeNode::Split { feature, threshold: *thresholds.get(node)?, children, if_zero });
    }
    tree.extend(listed(lines, "leaf_value")?.into_iter().map(TreeNode::Leaf));
    Some(tree)
}

fn lightgbm(text: &str) -> Option<(Vec<Tree>, usize)> {
    let (head, trees) = text.split_once("end of trees")?.0.split_once("\nTree=")?;
    let last_feature: usize = *listed(head, "max_feature_idx")?.first()?;
    let has_one_output = listed(head, "num_tree_per_iteration") == Some(vec![1]);
    let trees = trees.split("\nTree=").map(lightgbm_tree).collect::<Option<_>>().filter(|_| has_one_output)?;
    Some((trees, last_feature.checked_add(1)?))
}

#[derive(Deserialize)]
struct XgboostTree {
    left_children: Vec<i64>,
    right_children: Vec<i64>,
    split_indices: Vec<usize>,
    split_conditions: Vec<f32>,
    split_type: Vec<u8>,
}

impl XgboostTree {
    fn node(&self, node: usize) -> Option<TreeNode> {
        let value = *self.split_conditions.get(node).filter(|_| self.split_type.get(node) == Some(&0))?;
        let Ok(left) = usize::try_from(self.left_children[node]) else { return Some(TreeNode::Leaf(value.into())) };
        let children = [left, usize::try_from(*self.right_children.get(node)?).ok()?];
        Some(TreeNode::Split {
            feature: *self.split_indices.get(node)?,
            threshold: value.next_down().into(),
            children,
            if_zero: None,
        })
    }
}

fn xgboost(text: &str) -> Option<(Vec<Tree>, usize)> {
    let learner = &serde_json::from_str::<Value>(text).ok()?["learner"];
    let count = |name: &str| learner["learner_model_param"][name].as_str()?.parse::<usize>().ok();
    let booster = &learner["gradient_booster"];
    if count("num_class") > Some(1) || count("num_target") > Some(1) || !booster["weight_drop"].is_null() {
        return None;
    }
    let mut trees = Vec::<XgboostTree>::deserialize(&booster["model"]["trees"]).ok()?;
    // After early stopping, its scikit-learn interface leaves out the later trees, which are still saved.
    if let Some(best) = learner["attributes"]["best_iteration"].as_str() {
        trees.truncate(booster["model"]["iteration_indptr"][best.parse::<u32>().ok()? as usize + 1].as_u64()? as usize);
    }
    let nodes = |tree: &XgboostTree| (0..tree.left_children.len()).map(|node| tree.node(node)).collect();
    Some((trees.iter().map(nodes).collect::<Option<_>>()?, count("num_feature")?))
}

impl Forest {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = input::read_text(path, encoding_rs::UTF_8)?;
        let is_single = text.trim_start().starts_with('{');
        let read = if is_single { xgboost(&text) } else { lightgbm(&text) };
        let (trees, features) = read.ok_or_else(|| {
            let wanted = "trees with numeric splits and one output, as LightGBM's text or XGBoost's JSON";
            Error::in_file(path, format!("this is not a model that can be applied; save {wanted}"))
        })?;
        Ok(Self { path: path.into(), trees, features, is_single })
    }

    /// `None` if the tree leads nowhere, or asks for a feature that the row lacks.
    fn leaf(&self, tree: &Tree, value_of: impl Fn(usize) -> Option<f64>) -> Option<f64> {
        let mut at = 0;
        for _ in tree {
            match *tree.get(at)? {
                TreeNode::Leaf(value) => return Some(value),
                TreeNode::Split { feature, threshold, children, if_zero } => {
                    let value = value_of(feature)?;
                    let value = if self.is_single { f64::from(value as f32) } else { value };
                    at = if_zero
                        .filter(|_| value.abs() <= NEARLY_ZERO)
                        .unwrap_or(children[usize::from(value > threshold)]);
                }
            }
        }
        None
    }

    /// The sum of the trees for each row. A model that read a LETOR file itself counts its columns from 1.
    pub(super) fn scores(&self, columns: &[Vec<f64>]) -> Result<Vec<f64>> {
        let misfit = || {
            let counts =
                format!("it was trained on {} features, and there are {} with the score", self.features, columns.len());
            Error::in_file(&self.path, format!("{counts}; list those that it was trained on"))
        };
        let first = self.features.checked_sub(columns.len()).filter(|&first| first <= 1).ok_or_else(misfit)?;
        let score = |row: usize| {
            let value_of = |feature: usize| Some(columns.get(feature.checked_sub(first)?)?[row]);
            self.trees.iter().map(|tree| self.leaf(tree, value_of)).sum::<Option<f64>>().ok_or_else(misfit)
        };
        (0..columns[0].len()).map(score).collect()
    }
}
