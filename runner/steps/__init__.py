"""Playing one test once: finding, acting, checking, and keeping the record of it."""
