//! The words that a misspelt one may stand for.

/// One slip in a shorter word makes too many other words.
const MIN_LETTERS: usize = 4;
/// A word this long may have two slips.
const LONG_WORD_LETTERS: usize = 9;

/// Every word of the entries, with the set of its letters.
pub(super) struct Vocabulary(Vec<(u32, Box<str>)>);

impl Vocabulary {
    pub(super) fn new(mut words: Vec<Box<str>>) -> Self {
        words.retain(|word| is_correctable(word));
        words.sort_unstable();
        words.dedup();
        Self(words.into_iter().map(|word| (letters(&word), word)).collect())
    }

    /// The words that the fewest slips would turn into `word`. A slip adds, drops or changes a
    /// letter, or swaps two.
    pub(super) fn nearest(&self, word: &str) -> Vec<&str> {
        if !is_correctable(word) {
            return Vec::new();
        }
        let most = if word.chars().count() < LONG_WORD_LETTERS { 1 } else { 2 };
        let wanted = letters(word);
        // A slip changes at most two members of the set, which rules out nearly every word at once.
        let candidates = self.0.iter().filter(|(set, _)| (set ^ wanted).count_ones() <= 2 * most);
        let near: Vec<_> = candidates
            .map(|(_, known)| (strsim::osa_distance(word, known), &**known))
            .filter(|&(slips, _)| slips <= most as usize)
            .collect();
        let fewest = near.iter().map(|&(slips, _)| slips).min();
        near.into_iter().filter(|&(slips, _)| Some(slips) == fewest).map(|(_, word)| word).collect()
    }
}

fn is_correctable(word: &str) -> bool {
    word.chars().count() >= MIN_LETTERS && word.chars().all(char::is_alphabetic)
}

fn letters(word: &str) -> u32 {
    word.chars().fold(0, |set, letter| set | 1 << (u32::from(letter) % u32::BITS))
}
