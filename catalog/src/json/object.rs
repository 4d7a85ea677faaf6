//! One level of a JSON object or array, with everything below it left as text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

/// Larger objects are not split, because the list of many tiny members would take several times the
/// memory of their text.
const MAX_MEMBERS: usize = 10_000;

/// The members of an object, in their order. If a key appears twice, the later member counts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object<'a>(Vec<(String, Cow<'a, RawValue>)>);

impl<'a> Object<'a> {
    /// Gives `None` for anything but an object of at most 10,000 members.
    pub(crate) fn parse(json: &'a RawValue) -> Option<Self> {
        serde_json::from_str(json.get()).ok()
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.0.iter().map(|(key, value)| (key.as_str(), &**value))
    }

    pub(crate) fn members_mut(&mut self) -> impl Iterator<Item = (&str, &mut Cow<'a, RawValue>)> {
        self.0.iter_mut().map(|(key, value)| (key.as_str(), value))
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.0.retain(|(known, _)| known != key);
    }
}

#[cfg(feature = "mcp")]
impl<'a> Object<'a> {
    /// The members of `json`, or none if it is absent or not an object.
    pub(crate) fn of(json: Option<&'a RawValue>) -> Self {
        json.and_then(Self::parse).unwrap_or_default()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&RawValue> {
        self.0.iter().rfind(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    /// The member `key`, if it is there and is a `T`.
    pub(crate) fn read<T: de::DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.get(key)?.get()).ok()
    }

    pub(crate) fn text(&self, key: &str) -> Option<String> {
        self.read(key)
    }

    /// Replaces the member `key` where it stands, or adds it at the end.
    pub(crate) fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        let place = self.0.iter().position(|(known, _)| known == key);
        self.remove(key);
        self.0
            .insert(place.unwrap_or(self.0.len()), (key.to_owned(), Cow::Owned(super::raw(value))));
    }

    pub(crate) fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set(key, value);
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.members())
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let mut members = Vec::new();
                while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
                    if members.len() == MAX_MEMBERS {
                        return Err(de::Error::custom("too many members"));
                    }
                    members.push((key, Cow::Borrowed(value)));
                }
                Ok(Object(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}

/// The items of `json`. Gives `None` for anything but an array of at most `most` of them.
pub(crate) fn items(json: &RawValue, most: usize) -> Option<Vec<&RawValue>> {
    struct Items(usize);

    impl<'de> Visitor<'de> for Items {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Self::Value, A::Error> {
            let mut items = Vec::new();
            while let Some(item) = sequence.next_element()? {
                if items.len() == self.0 {
                    return Err(de::Error::custom("too many items"));
                }
                items.push(item);
            }
            Ok(items)
        }
    }

    serde_json::Deserializer::from_str(json.get()).deserialize_seq(Items(most)).ok()
}
