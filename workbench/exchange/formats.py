"""The formats' names. Front ends list them without loading a reader or a writer."""

IMPORT_FORMATS = {
    "openai": "OpenAI or Anthropic messages",
    "tau-bench": "tau-bench results",
    "atif": "Harbor's ATIF trajectories",
    "inspect": "Inspect log",
}
EXPORT_FORMATS = {
    "html": "one page for a browser, with every step",
    "markdown": "a summary for a pull request",
    "junit": "test results for CI",
    "csv": "a row for each trial",
    "jsonl": "a span on each line",
    "atif": "trajectories for Harbor",
}
SUFFIXES = {"html": ".html", "markdown": ".md", "junit": ".xml", "csv": ".csv", "jsonl": ".jsonl", "atif": ".json"}
