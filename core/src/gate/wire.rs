//! The gate, for the pytest plugin.

use bson::Document;

use super::Unserved;
use crate::{
    error::Result,
    job::Job,
    operation::{FindingReply, operations, reply, request},
};

operations! {
    "gate.unserved" => unserved,
}

request! {
    struct Judge {
        database: String,
        command: Document,
    }
}

reply! {
    /// A query that no index serves.
    struct UnservedReply {
        finding: FindingReply,
        /// The query as a line that a workload reads.
        entry: String,
    }
}

fn unserved(request: Judge) -> Result<Job<Vec<UnservedReply>>> {
    let reply = |Unserved { finding, entry }| UnservedReply { finding: finding.into(), entry };
    let job = super::unserved(&request.database, request.command);
    Ok(job.replying(move |found| found.into_iter().map(reply).collect()))
}
