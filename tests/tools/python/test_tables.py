"""CSV and TSV through `weightmap predict`, as people and spreadsheets save them."""

import csv
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import COMMAND, ROOT, assert_close, cli, keras_model, run

import weightmap

TABLES = ROOT / "tests/fixtures/files/tables"
KERAS = {
    model: {name: np.reshape(each["values"], each["shape"]) for name, each in arrays.items()}
    for model, arrays in json.loads((TABLES / "expected.json").read_text()).items()
}
FLOWERS = "a,b,c,d\n5.1,3.5,1.4,0.2\n-0.25,2,1234.5,1.3\n6.3,-3.3,0,2.5\n"
NUMBERS = FLOWERS.partition("\n")[2]
EUROPEAN = FLOWERS.replace(",", ";").replace(".", ",")
PEOPLE = (
    "age,note,member_id,town\n0.31,,7,Zürich\n"
    '1.25,"two\nlines",9007199254740992,"Paris, TX"\n'
    '-0.5,5" nail,3.0,"The ""Hub"""\n'
    "2,x,9007199254740993,Oslo\n"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    weightmap.convert(TABLES.glob("*.keras"), folder)
    weightmap.convert(
        ROOT / "tests/fixtures/graphs/strings/edits/graph.pb", folder / "upper.wmap", output_nodes="upper"
    )
    return folder


def predict(model, text, *options, name="in.csv", **keywords):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return cli("predict", model, "-i", name, *options, **keywords)


def frame_of(done):
    return pd.read_csv(io.StringIO(done.stdout), keep_default_na=False)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        FLOWERS,
        NUMBERS,
        EUROPEAN,
        EUROPEAN.partition("\n")[2],
        EUROPEAN.replace("1234,5", "1.234,5"),
        EUROPEAN.replace("1234,5", "1\u00a0234,5").replace("-", "\u2212"),
        FLOWERS.replace("1234.5", '"1,234.5"'),
        FLOWERS.replace(",", ";"),
        FLOWERS.replace(",", "\t"),
        FLOWERS.replace(",", "|"),
        FLOWERS.replace(",", " , "),
        NUMBERS.replace(",", " "),
        "\ufeff" + FLOWERS.replace("\n", "\r\n"),
        "\ufeff" + NUMBERS,
        FLOWERS.replace("\n", "\r"),
        FLOWERS.rstrip(),
        "sep=;\n" + EUROPEAN,
        each_line(FLOWERS, lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
        each_line(EUROPEAN, lambda line: ",".join(f'"{cell}"' for cell in line.split(";"))),
        each_line(FLOWERS, lambda line: line + ",,"),
        each_line(FLOWERS, lambda line: "," + line),
        "\n,,,\n" + FLOWERS.replace("0.2\n", "0.2\n\n,,,\n") + ",,,\n\n",
        "Iris, second batch\n\n" + FLOWERS,
        "Iris;;;\nExported;2024;;\n;;;\n" + EUROPEAN,
        "Iris, from 2024, by site, in cm\n\n" + FLOWERS,
        "Iris\n" + NUMBERS,
        "# a b c d\n" + NUMBERS.replace(",", " "),
        FLOWERS.replace("0.2\n", "0.2\na,b,c,d\n"),
        FLOWERS.replace("5.1", "+5.1e0").replace("0.2\n", ".2\n"),
    ],
)
def test_a_table_as_it_may_be_saved_gives_the_clean_result(folder, text):
    frame = frame_of(predict(folder / "flowers.wmap", text))
    assert list(frame) == ["kind_0", "kind_1", "kind_2"]
    assert_close(frame.to_numpy(), KERAS["flowers"]["y0"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FLOWERS.replace("1234.5", ""), "in.csv, line 3, column 'c': the cell is empty"),
        (NUMBERS.replace("5.1", ""), "line 1, column 1: the cell is empty"),
        (NUMBERS.replace(",0.2\n", ",\n"), "line 1, column 4: the cell is empty"),
        (FLOWERS.replace("\n", "\r\n").replace("6.3", "NA"), "line 4, column 'a': 'NA' marks a missing value"),
        (FLOWERS.replace("5.1,3.5,1.4,0.2", "NaN,NaN,NaN,NaN"), "line 2, column 'a': 'NaN'"),
        (FLOWERS.replace("3.5", "35%"), "line 2, column 'b': '35%' is not a number"),
        (FLOWERS.replace("3.5", "1e39"), "too large for the model's float32"),
        (FLOWERS.replace("1234.5", "1,234.5"), "line 3: has 5 cells, but the table has 4 columns"),
        (FLOWERS + "Total\n", "line 5: has 1 cell"),
        (FLOWERS.replace("6.3", '"6.3'), "line 4: a quote is never closed"),
        (FLOWERS.replace("6.3", '"6".3'), "line 4: text follows the quote"),
        (EUROPEAN.replace("6,3", "6.3"), "line 4, column 'a': '6.3' is no number with the decimal mark ','"),
        ("a;b;c;d\n1;2;1,234;4\n", "line 2, column 'c': '1,234' may have a decimal mark or a separator"),
        ("a;b;c;d\n1;2;1.234;4\n", "give --decimal"),
        ("0,1,2,3\n" + NUMBERS, "line 1: this may be an example, or the header that pandas gives"),
        (each_line(FLOWERS, lambda line: line + ",x"), "there are 5 columns of values, but the model takes 4"),
        (FLOWERS.replace("d", "é").encode("cp1252"), "line 1: this is not text in UTF-8"),
        (FLOWERS.encode("utf-16"), "--encoding UTF-16"),
        ("2019,2020,2021,2022\n" + NUMBERS, "line 1: this may be an example, or a header of numbers"),
        (FLOWERS.replace("5.1,3.5,1.4,0.2", "5%,3%,1%,#DIV/0!"), "line 2: this row has no number"),
        ("Iris, from 2024, by site, in cm\n" + FLOWERS, "give --skip-lines 1"),
        ("a,b,c,d\n", "holds no example"),
        ("", "the table is empty"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line_and_nothing_is_written(folder, text, message):
    assert message in predict(folder / "flowers.wmap", text, "-o", "out.csv", status=1).stderr
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (FLOWERS.replace(",0,", ",,"), ["--missing", "0"]),
        ("0,1,2,3\n" + NUMBERS, ["--header", "yes"]),
        (FLOWERS.encode("utf-16"), ["--encoding", "UTF-16"]),
        ("1,2,3,4\n" + FLOWERS, ["--skip-lines", "1"]),
        (FLOWERS.replace(",", ":"), ["--delimiter", ":"]),
        (each_line(FLOWERS, lambda line: ",".join([*line.split(",")[::-1], "x"])), ["--columns", "A,b,c,d"]),
        (each_line(NUMBERS, lambda line: "9," + line), ["--columns", "2,3,4,5"]),
    ],
)
def test_the_option_that_a_message_names_settles_it(folder, text, options):
    assert_close(frame_of(predict(folder / "flowers.wmap", text, *options)).to_numpy(), KERAS["flowers"]["y0"])


def test_the_decimal_option_decides_what_three_digits_mean(folder):
    found = frame_of(predict(folder / "flowers.wmap", "5,100;3,500;1,400;0\n", "--decimal", ","))
    assert found.equals(frame_of(predict(folder / "flowers.wmap", "5.1,3.5,1.4,0\n")))


@pytest.mark.parametrize("header", ["age,note,member_id,town", "Age,note,Member ID,TOWN"])
def test_columns_go_to_inputs_by_name_and_ids_keep_all_their_digits(folder, header):
    frame = frame_of(predict(folder / "people.wmap", PEOPLE.replace("age,note,member_id,town", header), "--id", "note"))
    assert list(frame) == ["note", "risk_0", "risk_1", "cost"]
    assert list(frame["note"]) == ["", "two\nlines", '5" nail', "x"]
    assert_close(frame.iloc[:, 1:].to_numpy(), np.hstack([KERAS["people"]["y0"], KERAS["people"]["y1"]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PEOPLE.replace("town", "city"), "line 1: no column is named 'town'"),
        (PEOPLE.replace("note", "age"), "line 1: two columns are named 'age'"),
        (PEOPLE.replace("9007199254740993", "9.0072E+15"), "line 6, column 'member_id': '9.0072E+15' has lost digits"),
        (PEOPLE.replace("3.0", "3.5"), "line 5, column 'member_id': '3.5' is not a whole number"),
    ],
)
def test_named_columns_that_do_not_fit_are_refused(folder, text, message):
    assert message in predict(folder / "people.wmap", text, status=1).stderr


def test_what_may_be_a_mistake_but_cannot_be_told_gets_a_note(folder):
    named = each_line(FLOWERS, lambda line: ("name," if "a" in line else "Total,") + line).replace("0.2\n", "0.2\n\n")
    notes = predict(folder / "flowers.wmap", named, "--id", "name").stderr
    assert "in the file's order: 'a', 'b', 'c', 'd'" in notes
    assert "line 2 looks like a row of totals" in notes and "line 3 is empty" in notes
    notes = predict(folder / "people.wmap", PEOPLE.replace("ü", "u\u0308").replace("Oslo", "")).stderr
    assert "line 2, column 'town' has an accent apart" in notes and "line 6, column 'town' has no text" in notes


def test_the_row_names_of_pandas_and_r_are_carried_through(folder):
    frame = frame_of(predict(folder / "flowers.wmap", pd.DataFrame(KERAS["flowers"]["x"], index=[7, 8, 9]).to_csv()))
    assert list(frame["id"]) == [7, 8, 9]
    assert_close(frame.iloc[:, 1:].to_numpy(), KERAS["flowers"]["y0"])


def test_no_text_becomes_a_formula(folder):
    texts = ["=1+1", "+cmd", "-2+3", "@sum(a1)", " =x", "\tx", "-5", "a;b", "plain"]
    quoted = "".join(f'"{text}","{text}"\n' for text in texts)
    predict(folder / "upper.wmap", "=key,words\n" + quoted, "--id==key", "-o", "out.tsv")
    rows = list(csv.reader(Path("out.tsv").open(newline=""), delimiter="\t"))
    safe = ["'=1+1", "'+cmd", "'-2+3", "'@sum(a1)", "' =x", "'\tx", "-5", "a;b", "plain"]
    assert rows == [["'=key", "upper"]] + [[text, text.upper()] for text in safe]


def test_a_lone_column_of_text_must_say_whether_it_has_a_header(folder):
    model, text = folder / "upper.wmap", "review\nfine, but long\n"
    assert "--header yes or --header no" in predict(model, text, name="in.txt", status=1).stderr
    assert predict(model, text, "--header", "yes", name="in.txt").stdout == 'upper\n"FINE, BUT LONG"\n'


def test_no_example_passes_for_a_title_or_a_header(folder):
    name = weightmap.load(folder / "upper.wmap").inputs[0].name
    done = predict(folder / "upper.wmap", f"key,review\n1,good\n2,{name}\n3,bad\n", "--id", "1", "--header", "yes")
    assert done.stdout == f"key,upper\n1,GOOD\n2,{name.upper()}\n3,BAD\n"
    done = predict(folder / "flowers.wmap", "ann,,,,\nbob,4,3,1,5\ncy,1,7,3,2\n", "--id", "1", "--missing", "0")
    assert list(frame_of(done)["id"]) == ["ann", "bob", "cy"]
    for text in (FLOWERS.replace("d\n", "d\n,,,\n"), FLOWERS + ",,,\n"):
        assert "is empty" in predict(folder / "flowers.wmap", text, "--missing", "0").stderr


def test_spaces_between_numbers_are_not_taken_for_groups_of_digits():
    keras_model({"class_name": "Activation", "config": {"name": "y", "activation": "linear"}}, shape=(None,))
    weightmap.convert("source", "same.wmap")
    assert predict("same.wmap", "101 234 567\n345 678 102\n").stdout == "y_0,y_1,y_2\n101,234,567\n345,678,102\n"


def test_an_option_for_another_kind_of_input_is_refused(folder):
    np.save("x.npy", KERAS["flowers"]["x"])
    assert "are for tables" in cli("predict", folder / "flowers.wmap", "-i", "x.npy", "--id", "1", status=2).stderr
    assert "are for JPEG and PNG" in predict(folder / "flowers.wmap", FLOWERS, "--scale", "unit", status=2).stderr


def test_the_line_that_the_model_refuses_is_named(models):
    header = ",".join([f"words_{i}" for i in range(4)] + [f"features_{i}" for i in range(6)])
    rows = [",".join(["1"] * 10)] * 50
    rows[30] = rows[30].replace("1", "77", 1)
    message = predict(models / "two_inputs.wmap", "\n".join([header, *rows]), status=1).stderr
    assert "in.csv, line 32: " in message and "77" in message


def test_a_table_fills_one_input_beside_an_array(models, two_inputs):
    np.savetxt("features.csv", two_inputs["features"].reshape(5, 6), delimiter=",")
    np.save("words.npy", two_inputs["words"])
    cli("predict", models / "two_inputs.wmap", "-i", "features.csv", "-i", "words=words.npy", "-o", "y.npz")
    assert_close(np.load("y.npz")["topic"], two_inputs["topic"])


@pytest.mark.parametrize("output", ["y.npy", "y.csv"])
def test_an_ensemble_keeps_its_rows_in_order_over_many_batches(ensemble, output):
    paths, x, keras = ensemble
    order = np.random.default_rng(0).integers(0, 4, 20_000)
    np.savetxt("x.csv", x.reshape(4, 6)[order], delimiter=",")
    report = json.loads(cli("predict", *paths[:3], "-i", "x.csv", "-o", output, "--json").stdout)
    assert report["outputs"][0]["shape"] == [3, 20_000, 2]
    found = np.load(output) if output == "y.npy" else pd.read_csv(output).to_numpy().reshape(-1, 3, 2).swapaxes(0, 1)
    assert_close(found, keras[:3, order])


def test_rows_stream_through_pipes_before_the_input_ends(folder):
    words = [COMMAND, "predict", folder / "flowers.wmap", "-i", "-", "-o", "-"]
    with subprocess.Popen(["yes", "5.1,3.5,1.4,0.2"], stdout=subprocess.PIPE) as endless:
        with subprocess.Popen(words, stdin=endless.stdout, stdout=subprocess.PIPE, text=True) as scoring:
            lines = [scoring.stdout.readline() for _ in range(100_000)]
            scoring.kill()
        endless.kill()
    assert_close(np.array(lines[-1].split(","), float), KERAS["flowers"]["y0"][0])


def test_characters_and_line_ends_may_fall_between_two_reads(folder):
    texts = [f"{'é€😀' * (i % 7)}x{i}" for i in range(60_000)]
    done = predict(folder / "upper.wmap", "\r\n".join([*texts, '"open']), "--header", "no", status=1)
    assert "line 60001: a quote is never closed" in done.stderr
    found = done.stdout.splitlines()[1:]
    assert len(found) > 50_000 and found == [text.replace("x", "X") for text in texts[: len(found)]]


def test_numbers_come_back_bit_for_bit():
    keras_model({"class_name": "Activation", "config": {"name": "same", "activation": "linear"}}, shape=(3,))
    weightmap.convert("source", "same.wmap")
    x = np.array([[0.1, -1e-30, 3.4e38], [np.inf, -np.inf, np.nan]], "f4")
    np.save("x.npy", x)
    cli("predict", "same.wmap", "-i", "x.npy", "-o", "y.csv")
    np.testing.assert_array_equal(np.loadtxt("y.csv", "f4", delimiter=",", skiprows=1), x)
    cli("predict", "same.wmap", "-i", "x.npy", "--expect", "y.csv", "--tolerance", "0")


def test_arrays_need_no_decoder(folder):
    assert "libjpeg" not in run("ldd", COMMAND).stdout
    np.save("x.npy", KERAS["flowers"]["x"])
    Path("weightmap").write_bytes(COMMAND.read_bytes())
    Path("weightmap").chmod(0o755)
    done = run("./weightmap", "predict", folder / "flowers.wmap", "-i", "x.npy", "-o", "-")
    assert_close(frame_of(done).to_numpy(), KERAS["flowers"]["y0"])
    Path("x.csv").write_text(FLOWERS)
    assert "weightmap-predict" in run("./weightmap", "predict", folder / "flowers.wmap", "-i", "x.csv", status=1).stderr
