"""A model as a folder. docs/model-format.md describes the files.

`locate.locate` gives a checked `manifest.ModelFolder`, which `reading.load_model` opens.
`writing.save_model` and `export.export_model` write one.
"""
