//! An error keeps its cause on the way up from the system, through each library.

#![cfg(all(feature = "agent-connector", feature = "audit"))]

use std::error::Error as _;
use std::io::{self, ErrorKind};

use kumiki::agent_connector::{ActionExecutor, BoxError, Record};
use kumiki::audit::{self, SignerKey};

#[tokio::test]
async fn a_failure_of_the_log_is_recognised_through_the_connector() {
    let journal = |_: &Record| -> Result<(), BoxError> {
        let full = io::Error::from(ErrorKind::StorageFull);
        Err(audit::Error::outcome_unknown(&full).caused_by(full).into())
    };
    let executor = ActionExecutor::builder().dry_run(true).journal(journal).build();
    let error = kumiki::Error::from(executor.execute("ls").await.unwrap_err());
    assert!(error.is_journal() && error.is_outcome_unknown(), "{error}");
    assert!(!error.is_damaged() && !error.is_unverified() && !error.is_not_found());
    assert_eq!(error.io_kind(), Some(ErrorKind::StorageFull));
    assert!(error.source().unwrap().is::<kumiki::agent_connector::Error>());
}

#[test]
fn a_missing_file_is_not_found_in_each_library() {
    let dir = tempfile::tempdir().unwrap();
    let missing = dir.path().join("missing");
    let key = SignerKey::load(&missing).unwrap_err();
    assert_eq!(key.io_kind(), Some(ErrorKind::NotFound));
    let key = kumiki::Error::from(key);
    assert!(key.io_kind() == Some(ErrorKind::NotFound) && !key.is_outcome_unknown());

    #[cfg(feature = "gate")]
    {
        use kumiki::agent_connector::gate::Contract;

        for contract in [Contract::load(&missing), Contract::detect(&missing, "Fix it.")] {
            let error = contract.unwrap_err();
            assert!(error.is_invalid_input());
            assert_eq!(error.io_kind(), Some(ErrorKind::NotFound), "{error}");
        }
        let error = kumiki::Supervisor::open(&missing, dir.path().join("state")).unwrap_err();
        assert_eq!(error.io_kind(), Some(ErrorKind::NotFound), "{error}");
    }
    #[cfg(feature = "catalog")]
    {
        let catalog = kumiki::catalog::Catalog::builder().directory(&missing).build().unwrap_err();
        assert_eq!(catalog.io_kind(), Some(ErrorKind::NotFound));
    }
}
