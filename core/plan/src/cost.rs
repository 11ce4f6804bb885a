//! The CEL evaluator has no limit of its own, so the most steps that a rule could take are estimated first.

use cel::common::ast::{EntryExpr, Expr, IdedExpr};

/// A bound on the work of an expression, if no list or map has more than `widest` items.
pub fn cel_steps(expression: &IdedExpr, widest: usize) -> usize {
    let parts: Vec<&IdedExpr> = match &expression.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&*select.operand],
        Expr::Map(map) => {
            let pairs = map.entries.iter().filter_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(pair) => Some([&pair.key, &pair.value]),
                EntryExpr::StructField(_) => None,
            });
            pairs.flatten().collect()
        }
        Expr::Comprehension(each) => {
            // A range that is written out or computed is about as long as the work of making it.
            let range = cel_steps(&each.iter_range, widest);
            return widest.max(range).saturating_mul(cel_steps(&each.loop_step, widest));
        }
        _ => Vec::new(),
    };
    parts.into_iter().map(|part| cel_steps(part, widest)).fold(1, usize::saturating_add)
}
