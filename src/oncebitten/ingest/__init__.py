"""Take sessions into the store, from each kind of source."""
