"""Front ends for the files that `derive code` writes, and the stages in which they are proved."""
