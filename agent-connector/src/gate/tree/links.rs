//! Where a link in a tree leads.

use std::collections::BTreeSet;

use super::{Kind, Manifest, Naming, Pack, RelPath, Spellings};

/// The most links that are followed in one path. Linux has the same limit.
const MAX_HOPS: usize = 40;

/// Whether following `link` ever leaves `tree`. Entering a directory that is not part of the tree
/// counts as leaving, because the gate has not checked the links there. `spellings` has the paths
/// of `tree` and `foreign`.
pub(crate) fn leads_out(
    link: &RelPath,
    tree: &Manifest,
    pack: &Pack,
    foreign: &BTreeSet<RelPath>,
    spellings: &Spellings,
) -> bool {
    let names =
        |path: &[u8]| path.rsplit(|byte| *byte == b'/').map(<[u8]>::to_vec).collect::<Vec<_>>();
    let mut at = RelPath::default();
    let mut remaining = names(link.as_bytes());
    let mut hops = 0;
    while let Some(name) = remaining.pop() {
        match &name[..] {
            b"" | b"." => continue,
            b".." if at.is_root() => return true,
            _ if *Naming::HOST.fold_bytes(&name) == *b".git" => return true,
            b".." => at = at.parent(),
            _ => at = at.join_bytes(&name),
        }
        at = spellings.find(&at).cloned().unwrap_or(at);
        if foreign.contains(&at) {
            return true;
        }
        if let Some(entry) = tree.get(&at).filter(|entry| entry.kind == Kind::Link) {
            hops += 1;
            match pack.read(entry) {
                Ok(target) if hops <= MAX_HOPS && !target.starts_with(b"/") => {
                    remaining.extend(names(&target))
                }
                _ => return true,
            }
            at = at.parent();
        }
    }
    false
}
