from tests.support.runs import cli, cli_json


def test_it_names_keys_without_showing_them_and_says_what_each_agent_lacks(folder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    folder.theme()
    folder.agent("ready", kind="model", model="m")
    folder.agent("keyless", kind="model", model="m", api="anthropic")
    checks = {check["name"]: check for check in cli_json(folder, "doctor")["checks"]}
    assert {"sandbox", "clock", "compiler", "cluster", "editor"} < checks.keys()
    assert checks["keys"]["detail"] == "Set: OPENAI_API_KEY." and checks["agent ready"]["ok"]
    assert not checks["agent keyless"]["ok"] and "ANTHROPIC_API_KEY" in checks["agent keyless"]["detail"]
    assert "sk-test" not in cli(folder, "doctor").output


def test_it_works_in_a_broken_project_and_in_none(folder):
    folder.write("workbench.toml", "sandbx = true")
    assert "workbench.toml:1" in cli(folder, "doctor").output
    (folder.root / "workbench.toml").unlink()
    assert "workbench init" in cli(folder, "doctor").output
