use std::fs::File;
use std::time::{Duration, SystemTime};

use kumiki_agent_connector::gate::{Accepted, Retention};

use crate::project::*;
use crate::{interrupt_release, project, three_file_change};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn id(accepted: &Accepted) -> String {
    accepted.report().verdict.run_id.clone()
}

#[tokio::test]
async fn runs_go_by_age_or_by_size_and_the_oldest_first() {
    let project = project();
    let mut runs = Vec::new();
    for days in [3, 9, 1, 5] {
        let run = three_file_change(&project).await;
        project.write(run.report().run_dir.join("padding"), vec![0; 1 << 20]);
        File::open(&run.report().run_dir)
            .unwrap()
            .set_modified(SystemTime::now() - days * DAY)
            .unwrap();
        runs.push(run);
    }
    let remove = async |retention| project.gate().remove_old_runs(retention).await.unwrap();
    assert!(remove(Retention::new()).await.runs.is_empty());
    assert_eq!(remove(Retention::new().max_age(7 * DAY)).await.runs, [id(&runs[1])]);
    let removed = remove(Retention::new().max_bytes(2 << 20)).await;
    assert_eq!((removed.runs, removed.bytes >> 20), (vec![id(&runs[3]), id(&runs[0])], 2));

    assert!(project.gate().release(&runs[0]).await.unwrap_err().is_refused());
    assert_eq!(project.shell("ls ../state/runs").trim(), id(&runs[2]));
    project.gate().release(&runs[2]).await.unwrap();
}

#[tokio::test]
async fn a_run_that_is_going_or_that_a_recovery_needs_stays() {
    let project = project();
    let going = project.prepare(&contract()).await;
    let interrupted = three_file_change(&project).await;
    interrupt_release(&project, &interrupted).await;

    // The recovery is another workspace's, as far as this gate knows.
    let other = Project::new();
    let gate =
        kumiki_agent_connector::gate::Gate::new(&other.root, &project.state, other.journal.clone());
    let (gate, nothing) = (gate.unwrap(), Retention::new().max_bytes(0));
    let removed = gate.remove_old_runs(nothing).await.unwrap();
    assert!(removed.runs.is_empty());
    assert_eq!(removed.in_use, [going.id().to_owned(), id(&interrupted)]);

    project.gate().recover().await.unwrap();
    assert_eq!(gate.remove_old_runs(nothing).await.unwrap().runs, [id(&interrupted)]);
}
