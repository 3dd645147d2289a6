"""The services' log format."""

import logging
import os
import sys

import structlog


def configure_logging(service: str) -> None:
    """Log each event to standard error as one line of JSON. `OSW_LOG=debug` adds detail."""
    level = logging.getLevelNamesMapping().get(os.environ.get("OSW_LOG", "").upper(), logging.INFO)
    structlog.configure(
        processors=[
            lambda _logger, _method, event: {"service": service, **event},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
