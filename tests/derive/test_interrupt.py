from derive import cli


def test_ctrl_c_ends_with_one_line_and_no_traceback(monkeypatch, capsys):
    def interrupted(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("derive.commands.prove.run", interrupted)
    assert cli.main(["prove"]) == 130
    assert capsys.readouterr().err == "derive prove: interrupted\n"
