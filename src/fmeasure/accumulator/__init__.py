"""The report of many batches.

`accumulator` is the public class. It reads each update into a `batch`, or sets a plain one aside in the
`queue`, and adds it to the `state`. The state checks it against the `vocabulary` and the `seen_ids` of
earlier batches, and stays small through `compaction`. `storage` defines the saved file.
"""
