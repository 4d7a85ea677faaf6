//! Who runs what: the handlers of this process, and the mounted servers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::call::{Body, Places, Registered};
use crate::error::{Error, Result};
use crate::failure::Failure;
use crate::gateway::{Gateway, ServerNote};
use crate::index::{Index, Record};
use crate::spec::Spec;
use crate::sync::lock;

pub(crate) struct Registry {
    own: HashMap<String, Arc<Registered>>,
    pub(crate) gateways: Vec<Arc<dyn Gateway>>,
    /// The handlers of mounted servers, each made when it is first needed.
    mounted: Mutex<HashMap<String, Arc<Registered>>>,
    mounted_timeouts: HashMap<String, Duration>,
    max_in_flight: usize,
}

impl Registry {
    pub(crate) fn new(
        mut own: HashMap<String, Registered>,
        gateways: Vec<Arc<dyn Gateway>>,
        timeouts: Vec<(String, Duration)>,
        max_in_flight: usize,
    ) -> Result<Self> {
        let mut mounted_keys = Vec::new();
        for key in gateways.iter().flat_map(|gateway| gateway.handler_keys()) {
            if own.contains_key(&key) || mounted_keys.contains(&key) {
                return Err(Error::new(format!("register handler {key:?}"), "duplicate key"));
            }
            mounted_keys.push(key);
        }
        let mut mounted_timeouts = HashMap::new();
        for (key, limit) in timeouts {
            if let Some(handler) = own.get_mut(&key) {
                handler.timeout = Some(limit);
            } else if mounted_keys.contains(&key) {
                mounted_timeouts.insert(key, limit);
            } else {
                return Err(Error::new(format!("set the timeout of {key:?}"), "no such handler"));
            }
        }
        let own = own.into_iter().map(|(key, handler)| (key, Arc::new(handler))).collect();
        Ok(Self { own, gateways, mounted: Mutex::default(), mounted_timeouts, max_in_flight })
    }

    pub(crate) fn has(&self, key: Option<&str>) -> bool {
        key.is_some_and(|key| self.own.contains_key(key) || self.gateway_of(key).is_some())
    }

    pub(crate) fn handler(&self, key: Option<&str>) -> Option<Arc<Registered>> {
        let key = key?;
        if let Some(handler) = self.own.get(key) {
            return Some(handler.clone());
        }
        let gateway = self.gateway_of(key)?;
        let register = || {
            let body = Body::Forwarded(gateway.clone(), Places::new(self.max_in_flight));
            let mut handler = Registered::new(body, None);
            handler.timeout = self.mounted_timeouts.get(key).copied();
            Arc::new(handler)
        };
        Some(lock(&self.mounted).entry(key.to_owned()).or_insert_with(register).clone())
    }

    /// The whole spec, with the schema of a typed handler filled in.
    pub(crate) fn spec(&self, index: &Index, record: &Record) -> Result<Spec, Failure> {
        let mut spec = index.read(record)?;
        if spec.input_schema().is_none()
            && let Some(schema) = spec.handler().and_then(|key| self.own.get(key)?.schema)
        {
            spec.set_input_schema(schema());
        }
        Ok(spec)
    }

    /// A number that grows whenever a mounted server's tools or problems change.
    #[inline]
    pub(crate) fn mounts_revision(&self) -> u64 {
        self.gateways.iter().filter_map(|gateway| gateway.revision()).sum()
    }

    #[inline]
    pub(crate) fn is_settled(&self, name: &str) -> bool {
        self.gateways.iter().all(|gateway| gateway.is_settled(name))
    }

    pub(crate) async fn settle(&self, name: &str, limit: Duration) -> Result<(), Failure> {
        for gateway in &self.gateways {
            gateway.settle(name, limit).await?;
        }
        Ok(())
    }

    pub(crate) fn servers(&self) -> Vec<ServerNote> {
        self.gateways.iter().flat_map(|gateway| gateway.servers()).collect()
    }

    fn gateway_of(&self, key: &str) -> Option<&Arc<dyn Gateway>> {
        self.gateways.iter().find(|gateway| gateway.handler_keys().iter().any(|known| known == key))
    }
}
