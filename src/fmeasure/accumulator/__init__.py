"""The parts of an accumulator: reading batches, checking that they fit together, and keeping them small."""
