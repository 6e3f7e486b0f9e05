"""The API's feed of alerts, for a SIEM."""

from typing import Annotated

from fastapi import Query

from central.console.guard import Viewer, api_router
from central.operations.feed import FeedPage, read_feed

router = api_router()


@router.get("/feed")
def read_changes(
    context: Viewer,
    after: Annotated[int, Query(ge=0, le=2**62, description="The `cursor` of the last answer; 0 at first.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 500,
) -> FeedPage:
    """Every alert and each change to it, oldest first, once each."""
    return read_feed(context, after, limit)
