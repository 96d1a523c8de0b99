"""Reads the text of a job. Only this module needs PyYAML."""

import warnings
from typing import Any

import yaml

from .._errors import ResultWarning
from ._job import listed


class JobLoader(yaml.BaseLoader):  # type: ignore[misc, unused-ignore]
    """Reads YAML as knode does: words stay texts, `<<` merges, and an anchor can be set again."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        for source in listed(mapping.pop("<<", None) or []):
            mapping = source | mapping
        return mapping


def parse_job(text: str) -> dict[str, Any]:
    """Returns the job, or an empty one if it has no nodes or cannot be read."""
    try:
        # PyYAML takes no tab for a space, as knode's parser does.
        job = yaml.load(text.replace("\t", " "), JobLoader)
    except (yaml.YAMLError, RecursionError, TypeError):
        message = "its job cannot be read, so binned fits are not drawn"
        warnings.warn(message, ResultWarning, stacklevel=1)
        return {}
    return job if isinstance(job, dict) and isinstance(job.get("nodes"), dict) else {}
