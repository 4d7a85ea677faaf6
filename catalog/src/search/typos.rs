//! The words that a misspelt one may stand for.

/// Shorter words are not corrected, because too many other words are one typo away from them.
const MIN_LETTERS: usize = 4;
/// A word of this length or more may have two typos.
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

    /// The known words that are the fewest typos away from `word`. A typo adds, drops or changes a
    /// letter, or swaps two letters.
    pub(super) fn nearest(&self, word: &str) -> Vec<&str> {
        if !is_correctable(word) {
            return Vec::new();
        }
        let most = if word.chars().count() < LONG_WORD_LETTERS { 1 } else { 2 };
        let wanted = letters(word);
        // One typo changes at most two members of a word's set of letters. That cheap test rules
        // out nearly every word.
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
