//! The one table of codes. A code is permanent; the wording of its messages is not.

use std::fmt;

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The stable name of an [`Error`](crate::Error) or a [`Finding`](crate::Finding).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            /// The code as Python, JavaScript and `--json` spell it.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    /// An argument has the wrong type or an impossible value.
    BadArgument = "bad_argument",
    /// A field or option is not one that keywise knows.
    UnknownField = "unknown_field",
    /// A required field is absent.
    MissingField = "missing_field",
    /// Text is not valid shell syntax, Extended JSON or TOML.
    Syntax = "syntax",
    /// A value nests more deeply than the limit.
    TooDeep = "too_deep",
    /// An input or a result is larger than its limit.
    TooLarge = "too_large",
    /// A file could not be read or written.
    File = "file",
    /// Something saved is damaged, or comes from a later release.
    BadFormat = "bad_format",
    /// The server refused a command.
    ServerRefused = "server_refused",
    /// A write was sent, and may or may not have taken effect.
    Unconfirmed = "unconfirmed",
    /// A call that writes was given a session in a transaction or on a snapshot.
    InTransaction = "in_transaction",
    /// A call cannot be right on a view or a time series, or needs a collection that is missing.
    UnfitCollection = "unfit_collection",
    /// The command line could not reach the server or log in.
    Connection = "connection",
    /// Only a server can answer, because of a collation or an operator.
    NeedsServer = "needs_server",
    /// A filter is malformed.
    BadFilter = "bad_filter",
    /// A sort, key pattern or field path is malformed.
    BadKey = "bad_key",
    /// A time of day came without a time zone.
    NaiveTime = "naive_time",
    /// A time, duration or time zone could not be read, or is ambiguous.
    BadTime = "bad_time",
    /// No id of this kind can hold the time.
    TimeOutOfRange = "time_out_of_range",
    /// A range ends before it starts.
    BadRange = "bad_range",
    /// A value is not an id that holds a time.
    BadId = "bad_id",
    /// A page, tail or resume token is damaged, or belongs to another query.
    BadToken = "bad_token",
    /// A collection's ids say nothing about a time field.
    IdsDoNotFollow = "ids_do_not_follow",
    /// Some documents lie outside the usual skew, as after a backfill.
    TimeExceptions = "time_exceptions",
    /// Some ids are not of the time key's kind.
    StrayIds = "stray_ids",
    /// A time field is a whole time zone away from its ids.
    TimeZoneOffset = "time_zone_offset",
    /// A time field is missing or null in some documents.
    FieldMissing = "field_missing",
    /// A time field holds text, or something else that is no date.
    FieldNotDate = "field_not_date",
    /// A time field holds arrays.
    FieldIsArray = "field_is_array",
    /// A result comes from a sample.
    Estimate = "estimate",
    /// `_id` can do the work of an index on a time field.
    TimeIndexReplaceable = "time_index_replaceable",
    /// An index on a time field does something that `_id` cannot.
    TimeIndexNeeded = "time_index_needed",
    /// A validator would not take effect on this collection or server.
    CannotEnforce = "cannot_enforce",
    /// The server withholds a reading from this client, so a report leaves it out.
    LeftOut = "left_out",
    /// The number of parts is zero, negative or above the limit.
    BadPartCount = "bad_part_count",
    /// No index can serve the request.
    MissingIndex = "missing_index",
    /// A key holds an array, so a document has no single place in its order.
    ArrayKey = "array_key",
    /// One value of a key fills more than a part.
    DominantKey = "dominant_key",
    /// There are fewer parts than were asked for.
    FewerParts = "fewer_parts",
    /// A backfill left some documents as they were.
    NotStamped = "not_stamped",
    /// A batch of a job failed each time that it was tried.
    BatchFailed = "batch_failed",
    /// A checkpoint's folder belongs to another job.
    WrongCheckpoint = "wrong_checkpoint",
    /// Another run is using a checkpoint.
    AlreadyRunning = "already_running",
    /// A model contradicts itself.
    BadModel = "bad_model",
    /// A partition is not a prefix of its primary key.
    PartitionNotPrefix = "partition_not_prefix",
    /// The model, the statistics or the database has no such collection.
    UnknownCollection = "unknown_collection",
    /// A key value lacks a declared field or has an undeclared one.
    BadKeyValue = "bad_key_value",
    /// A server before 4.4 limits a shard key's value to 512 bytes.
    KeySizeLimit = "key_size_limit",
    /// A ranged shard key only grows or only shrinks, so one shard takes every insert.
    MonotonicShardKey = "monotonic_shard_key",
    /// A shard key has too few values to spread over shards.
    LowCardinality = "low_cardinality",
    /// Ranges and sorts on a hashed key reach every shard.
    HashedRanges = "hashed_ranges",
    /// A hashed primary key admits duplicates.
    HashedNotUnique = "hashed_not_unique",
    /// A key cannot be unique beside the shard key, so its index is not.
    KeyNotUnique = "key_not_unique",
    /// An index or shard key has two hashed fields.
    TwoHashedFields = "two_hashed_fields",
    /// A unique index cannot exist on the sharded collection.
    UniqueNotShardable = "unique_not_shardable",
    /// The server would refuse an index, for its options or for one of its limits.
    IndexRefused = "index_refused",
    /// Another index does all that this one does.
    RedundantIndex = "redundant_index",
    /// Several documents share a key that should be unique.
    DuplicateKeys = "duplicate_keys",
    /// A key holds values of different types.
    MixedTypes = "mixed_types",
    /// A collection is sharded by another key than its model's.
    ShardKeyDiffers = "shard_key_differs",
    /// An index stays although it differs from the model, or has another name there.
    IndexKept = "index_kept",
    /// An index is listed, but is not built yet.
    IndexBuilding = "index_building",
    /// An index must go before its replacement can be built.
    IndexGap = "index_gap",
    /// The database changed after the diff, and needs steps that were not reviewed.
    StaleChanges = "stale_changes",
    /// Statistics hold values from a collection's documents.
    HoldsValues = "holds_values",
    /// A sample is smaller than was asked for, or is drawn from only some of the rows.
    PartialSample = "partial_sample",
    /// The input is not the output of `explain`.
    BadExplain = "bad_explain",
    /// A query reads the whole collection.
    CollectionScan = "collection_scan",
    /// A query walks a whole index, with no bounds.
    IndexWalk = "index_walk",
    /// A query sorts in memory.
    BlockingSort = "blocking_sort",
    /// A query examines far more than it returns.
    Unselective = "unselective",
    /// A query reads many rows only to skip them.
    DeepSkip = "deep_skip",
    /// The plan that wins the server's trial reads far more than another would.
    PoorWinner = "poor_winner",
    /// An index cannot serve a query, for the reason given.
    IndexUnusable = "index_unusable",
    /// keywise does not model how the server plans an operator.
    NotModelled = "not_modelled",
    /// A log is in the text format from before MongoDB 4.4.
    TextLog = "text_log",
    /// No line of a file is from a JSON log or the profiler.
    BadLog = "bad_log",
    /// Some lines of a log could not be read.
    UnreadableLines = "unreadable_lines",
    /// The server cut some queries short when it logged them.
    TruncatedQueries = "truncated_queries",
    /// A query gets no index, for the reason given.
    NoAdvice = "no_advice",
    /// No index can narrow a query as it is written.
    Unindexable = "unindexable",
    /// An index would cost the collection's writes more than it saves its reads.
    WriteHeavy = "write_heavy",
    /// An index would help some queries, but the budget has no room for it.
    OverBudget = "over_budget",
    /// A change of indexes makes a query read more.
    Regression = "regression",
    /// A log of slow operations lacks the quick writes, so their cost is not counted.
    WritesUnknown = "writes_unknown",
    /// A filter on a whole subdocument misses an index on its parts.
    WholeSubdocument = "whole_subdocument",
    /// A `$where` or `$mod` scan looks like work that parts would share better.
    ShouldPartition = "should_partition",
    /// An audit may show that `_id` can replace an index on a time field.
    TimeIndexCandidate = "time_index_candidate",
    /// No query has used an index since the server began to count.
    UnusedIndex = "unused_index",
    /// An index looks spare, but a query needs it or would read far more without it.
    IndexNeeded = "index_needed",
    /// A member of a replica set could not be asked which indexes it uses.
    MemberUnreached = "member_unreached",
    /// A rehearsal's scratch server is its source, or a part of it.
    ScratchIsSource = "scratch_is_source",
    /// A rehearsal has no scratch server, and cannot start one.
    NoScratch = "no_scratch",
    /// A query that ran before a change fails after it.
    QueryFails = "query_fails",
    /// A rehearsal could not replay a shape.
    NotReplayed = "not_replayed",
    /// A rehearsal ran on a part of the data, and its figures are scaled.
    Scaled = "scaled",
    /// An upsert or a write of one document does not name the shard key.
    WriteWithoutKey = "write_without_key",
    /// An update changes the shard key.
    KeyChanges = "key_changes",
    /// A `$lookup`, `$out` or `$merge` fails or scatters once its collection is sharded.
    JoinLimit = "join_limit",
    /// A query goes to every shard.
    AllShards = "all_shards",
    /// A log that is to be checked holds no query, or only the slow ones.
    NoQueries = "no_queries",
    /// A split was given no key, and chose that of the index which serves its filter.
    KeyChosen = "key_chosen",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
