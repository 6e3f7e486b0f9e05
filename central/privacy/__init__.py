"""Consent, retention, holds, erasure, disclosure and the audit log."""
