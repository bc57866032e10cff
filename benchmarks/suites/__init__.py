"""One module a suite. It has `cases()` for a side-by-side table, or its own `report(seeds)`."""
