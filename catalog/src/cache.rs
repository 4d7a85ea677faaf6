//! A bounded map with second-chance eviction: the oldest item is removed unless it has been used
//! since it was last considered.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ahash::AHashMap;

/// A lookup needs only `&self`, which would not be possible with strict least-recently-used order.
pub(crate) struct Cache<T> {
    capacity: usize,
    slots: AHashMap<Box<str>, (T, AtomicBool)>,
    arrivals: VecDeque<Box<str>>,
}

impl<T> Cache<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, slots: AHashMap::new(), arrivals: VecDeque::new() }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&T> {
        let (value, used) = self.slots.get(key)?;
        if !used.load(Relaxed) {
            used.store(true, Relaxed);
        }
        Some(value)
    }

    pub(crate) fn insert(&mut self, key: &str, value: T) {
        if self.capacity == 0 || self.slots.contains_key(key) {
            return;
        }
        while self.slots.len() >= self.capacity
            && let Some(oldest) = self.arrivals.pop_front()
        {
            if self.slots[&oldest].1.swap(false, Relaxed) {
                self.arrivals.push_back(oldest);
            } else {
                self.slots.remove(&oldest);
            }
        }
        self.slots.insert(key.into(), (value, AtomicBool::new(false)));
        self.arrivals.push_back(key.into());
    }
}
