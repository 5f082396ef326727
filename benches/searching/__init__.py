"""The parts of `benches.search`. None of them calls keywise, whose advice they are to judge."""
