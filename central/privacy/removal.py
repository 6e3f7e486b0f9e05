from central.store.lists import listed as listed
