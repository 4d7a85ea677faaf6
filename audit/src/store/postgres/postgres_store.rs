use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::config::Host;
use tokio_postgres::types::Type;
use tokio_postgres::{Config, Row};

use super::client::Server;
use super::database::{Database, Parameter, Probe, bigint, first};
use super::parameters::{Environment, Parameters};
use super::rows::Rows;
use super::tls::Tls;
use crate::error::{Error, Result};
use crate::format::{Head, SignedCheckpoint};
use crate::store::batch::Batch;
use crate::store::chunk::Chunks;
use crate::store::contract::{Retention, Store, TreeCache, TreeRecord};

const MAX_NAME_BYTES: usize = 256;

/// One named log in a PostgreSQL database. Clones share their connections.
///
/// ```no_run
/// use kumiki_audit::{Event, Log, Outcome, PostgresStore};
///
/// let store = PostgresStore::open("postgres://agent@db.example.com/audit?log=fleet")?;
/// let log = Log::builder().open_store(store)?;
/// log.append(Event::new("host-7", "boot", Outcome::Success))?;
/// # Ok::<(), kumiki_audit::Error>(())
/// ```
///
/// The tables are created when a [`Log`](crate::Log) first needs them; a
/// [`Reader`](crate::Reader) creates nothing.
#[derive(Clone)]
pub struct PostgresStore(Arc<Database>);

/// Settings for opening a [`PostgresStore`].
#[derive(Clone)]
#[must_use]
pub struct PostgresStoreBuilder {
    log: Option<String>,
    password: Option<String>,
    timeout: Duration,
    // The builder was released as unwind safe, and a look-up has no state for a panic to spoil.
    environment: Arc<AssertUnwindSafe<Box<Environment>>>,
}

impl PostgresStoreBuilder {
    /// Which of the database's logs to use: any text of 1 to 256 bytes without NUL. The default
    /// is the URL's `log` parameter, or else `default`.
    pub fn log(mut self, name: impl Into<String>) -> Self {
        self.log = Some(name.into());
        self
    }

    /// The password to use if the URL has none. The default is `PGPASSWORD`.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.password = Some(password.into());
        self
    }

    /// How long to wait for a connection or an answer, and how long to keep reconnecting after
    /// a failure. The default is 10 seconds; the least is 100 ms and the most an hour.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.clamp(Duration::from_millis(100), Duration::from_secs(3600));
        self
    }

    /// Where the `PG*` variables and `HOME` are looked up. The default is the process's own
    /// environment; with `|_| None`, only the URL counts.
    pub fn environment(
        mut self,
        variable: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.environment = Arc::new(AssertUnwindSafe(Box::new(variable)));
        self
    }

    /// [`open`](Self::open), on Tokio's blocking pool.
    #[cfg(feature = "tokio")]
    pub async fn open_async(self, url: &str) -> Result<PostgresStore> {
        let url = url.to_owned();
        crate::blocking::on_pool(move || self.open(&url)).await
    }

    /// Connects, as [`PostgresStore::open`] does.
    pub fn open(self, url: &str) -> Result<PostgresStore> {
        let unreadable = |error: Error| error.during("use the PostgreSQL URL");
        let mut parameters = Parameters::from_url(url).map_err(unreadable)?;
        let log = self.log.or(parameters.take("log")).unwrap_or_else(|| "default".to_owned());
        if log.is_empty() || log.len() > MAX_NAME_BYTES || log.contains('\0') {
            let cause = format!("a log's name is 1 to {MAX_NAME_BYTES} bytes without NUL");
            return Err(Error::invalid(cause));
        }
        if let Some(password) = self.password {
            parameters.default_to("password", password);
        }
        // A URL that names an authority defaults to `verify-full`, because its author expects the
        // server to be checked against that authority.
        if parameters.get("sslrootcert").is_some() {
            parameters.default_to("sslmode", "verify-full");
        }
        parameters.fill_from(&*self.environment.0);
        parameters.default_to("application_name", "kumiki-audit");

        let tls = Tls::take_from(&mut parameters, &*self.environment.0).map_err(unreadable)?;
        let config = parameters.into_config().map_err(unreadable)?;
        let place = place_of(&config);
        let server = Server::connect(config, tls, self.timeout)
            .map_err(|error| error.during(format_args!("connect to {place}")))?;
        let database = Database::new(server, log, place);
        database.has_schema()?;
        Ok(PostgresStore(Arc::new(database)))
    }
}

/// The server and the database, with no secret.
fn place_of(config: &Config) -> String {
    let host = |host: &Host| match host {
        Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        Host::Unix(path) => path.display().to_string(),
    };
    let mut hosts: Vec<String> = config.get_hosts().iter().map(host).collect();
    let ports = config.get_ports();
    for (index, host) in hosts.iter_mut().enumerate() {
        *host = format!("{host}:{}", ports.get(index).or(ports.first()).unwrap_or(&5432));
    }
    format!("postgres://{}/{}", hosts.join(","), config.get_dbname().unwrap_or_default())
}

impl fmt::Debug for PostgresStoreBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut builder = f.debug_struct("PostgresStoreBuilder");
        builder.field("log", &self.log).field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

impl PostgresStore {
    /// Connects to a `postgres://` URL.
    ///
    /// It takes libpq's parameters and `log`, and like libpq fills in the rest from the `PG*`
    /// variables. As with `psql`, the default encrypts if it can but does not authenticate the
    /// server: use `sslmode=verify-full` across a network.
    pub fn open(url: &str) -> Result<Self> {
        Self::builder().open(url)
    }

    /// Starts to open a store with other settings.
    pub fn builder() -> PostgresStoreBuilder {
        PostgresStoreBuilder {
            log: None,
            password: None,
            timeout: Duration::from_secs(10),
            environment: Arc::new(AssertUnwindSafe(Box::new(|name| std::env::var(name).ok()))),
        }
    }
}

impl fmt::Display for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PostgresStore({self})")
    }
}

impl Store for PostgresStore {
    fn append(&self, batch: &mut Batch) -> Result<()> {
        self.0.ensure_schema()?;
        super::append::append(&self.0, batch)
    }

    fn sync(&self) -> Result<Head> {
        self.0.ensure_schema()?;
        super::append::sync(&self.0)
    }

    fn read(&self, from: u64) -> Result<Chunks> {
        Ok(Box::new(Rows::new(Arc::clone(&self.0), from)?))
    }

    fn size(&self) -> Result<u64> {
        let last = super::rows::last_seq(&self.0)?.and_then(|seq| u64::try_from(seq).ok());
        Ok(last.map_or(0, |seq| seq + 1))
    }

    fn last_checkpoint(&self) -> Result<Option<SignedCheckpoint>> {
        if !self.0.has_schema()? {
            return Ok(None);
        }
        let sql = "SELECT note FROM kumiki_audit_checkpoints WHERE log = $1 \
                   ORDER BY size DESC LIMIT 1";
        let note = first::<Vec<u8>>(&self.0.query(sql, &[])?)?;
        note.map(SignedCheckpoint::parse).transpose().map_err(|cause| Error::damaged(self, cause))
    }

    fn save_checkpoint(&self, checkpoint: &SignedCheckpoint) -> Result<()> {
        let sql = "INSERT INTO kumiki_audit_checkpoints VALUES ($1, $2, $3) ON CONFLICT DO NOTHING \
                   RETURNING size";
        let (size, note) = (bigint(checkpoint.claimed_size()), checkpoint.to_string().into_bytes());
        let row: [Parameter<'_>; _] = [(&size, Type::INT8), (&note, Type::BYTEA)];
        // The checkpoint is returned only after a commit has waited for the standbys, so that no
        // signature covers entries that a failover could lose. If the row exists already, a probe
        // forces that wait.
        self.0.transaction("save a checkpoint of", None, |connection| {
            if self.0.query_on(connection, sql, &row)?.is_empty() {
                self.0.await_standbys(connection, Probe::Checkpoints)?;
            }
            Ok(())
        })
    }

    fn tree_cache(&self) -> Option<&dyn TreeCache> {
        Some(self)
    }

    fn retention(&self) -> Option<&dyn Retention> {
        Some(&*self.0)
    }
}

impl TreeCache for PostgresStore {
    fn count(&self) -> Result<u64> {
        let sql = "SELECT position FROM kumiki_audit_tree WHERE log = $1 ORDER BY 1 DESC LIMIT 1";
        let last = first::<i64>(&self.0.query(sql, &[])?)?;
        Ok(last.and_then(|last| u64::try_from(last).ok()).map_or(0, |last| last + 1))
    }

    fn get(&self, indexes: &[u64]) -> Result<Vec<TreeRecord>> {
        let sql = "SELECT (SELECT record FROM kumiki_audit_tree \
                           WHERE log = $1 AND position = wanted) \
                   FROM unnest($2) WITH ORDINALITY AS asked (wanted, rank) ORDER BY rank";
        let indexes: Vec<i64> = indexes.iter().copied().map(bigint).collect();
        let record = |row: &Row| row.try_get::<_, &[u8]>(0).ok()?.try_into().ok();
        let rows = self.0.query(sql, &[(&indexes, Type::INT8_ARRAY)])?;
        let records: Option<_> = rows.iter().map(record).collect();
        records.ok_or_else(|| Error::other("the tree cache lacks a record"))
    }

    fn put(&self, first: u64, records: &[TreeRecord]) -> Result<()> {
        let sql = "INSERT INTO kumiki_audit_tree SELECT $1, $2 + rank - 1, record \
                   FROM unnest($3) WITH ORDINALITY AS given (record, rank) ON CONFLICT DO NOTHING";
        let records: Vec<&[u8]> = records.iter().map(|record| &record[..]).collect();
        self.0.query(sql, &[(&bigint(first), Type::INT8), (&records, Type::BYTEA_ARRAY)]).map(drop)
    }

    fn clear(&self) -> Result<()> {
        self.0.query("DELETE FROM kumiki_audit_tree WHERE log = $1", &[]).map(drop)
    }
}
