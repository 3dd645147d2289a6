"""A stand-in for VMware's vmrun, written from its documentation and from public reports of its behaviour.

Its "hypervisor" is a host controller of its own. A running machine is a sandbox there, with a second,
real guest daemon in it that is reached at a loopback address, as a guest's is at its own.
"""
