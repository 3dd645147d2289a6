"""Stubs generated from `protos/osw/v1`."""
