"""Checking a host, and preparing images and virtual machines."""
