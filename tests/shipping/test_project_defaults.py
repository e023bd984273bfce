"""In a project, the `opfold` command takes the app from the hatchling hook's table."""

import pytest
from support import opfold


def test_a_new_project_needs_no_arguments(tmp_path):
    assert opfold("new", "post-office", cwd=tmp_path).code == 0
    project = tmp_path / "post-office"
    assert "no errors" in opfold("check", cwd=project).stdout
    assert opfold("generate", cwd=project).code == 0
    explicit = ("post_office.operations:app", "--out", "src/post_office/_generated")
    assert opfold("generate", *explicit, "--check", cwd=project).code == 0
    assert opfold("build", "--mcpb", "--portable", cwd=project).code == 0
    assert (project / "dist/post-office.mcpb").exists()
    assert "--out is missing" in opfold("generate", "other:app", cwd=project).stderr


@pytest.mark.parametrize(
    ("text", "said"), [(None, "APP is missing"), ("tool = 1", "APP is missing"), ("[", "Cannot read pyproject.toml")]
)
def test_with_no_table_the_app_must_be_named(tmp_path, text, said):
    if text is not None:
        (tmp_path / "pyproject.toml").write_text(text)
    done = opfold("build", cwd=tmp_path)
    assert (done.code, said in done.stderr) == (2, True)
