"""The one helper that packages need to run models. The tools that rewrite them are absent."""
