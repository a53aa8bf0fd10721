//! Dealing entities that may overlap into layers, each of which one column of tags can hold.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

/// Longer items are placed first, each in the first layer that has room for it, so an entity is in
/// a later layer than any that contains it. Of two with the same length, the earlier in `items` goes
/// first. Each layer is in the order of the text.
pub fn layers<T>(items: &[T], range: impl Fn(&T) -> Range<usize>) -> Vec<Vec<&T>> {
    let mut longest_first = Vec::from_iter(items);
    longest_first.sort_by_key(|item| Reverse(range(item).len()));
    let mut layers: Vec<BTreeMap<usize, &T>> = Vec::new();
    for item in longest_first {
        let Range { start, end } = range(item);
        let has_room = |layer: &BTreeMap<usize, &T>| {
            let before = layer.range(..end).next_back();
            before.is_none_or(|(_, placed)| range(placed).end <= start)
        };
        match layers.iter().position(has_room) {
            Some(layer) => _ = layers[layer].insert(start, item),
            None => layers.push(BTreeMap::from([(start, item)])),
        }
    }
    let in_order = layers.into_iter().map(BTreeMap::into_values);
    in_order.map(Vec::from_iter).collect()
}

/// The first of the [`layers`]: of two items that overlap, the longer.
pub fn outer_layer<T>(items: &[T], range: impl Fn(&T) -> Range<usize>) -> Vec<&T> {
    layers(items, range).into_iter().next().unwrap_or_default()
}
