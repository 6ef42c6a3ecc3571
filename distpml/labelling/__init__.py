"""`distpml review`: a page on loopback, on which a person labels and checks a run's rows one by one."""
