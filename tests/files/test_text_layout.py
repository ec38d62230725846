"""A file as people save it reads as the clean one, or the message names the line."""

import gzip

import pytest

from unitless import DataError, OptionError

CLEAN = "town,area,price\nOslo,50.5,1200\nNew York,1080.25,98\nRome,-3,7\n"
EXPECTED = {
    "town": ["Oslo", "New York", "Rome"],
    "area": [50.5, 1080.25, -3],
    "price": [1200, 98, 7],
}
SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": "town;area;price\nOslo;50,5;1.200\nNew York;1.080,25;98\nRome;-3;7",
    "quoted decimal commas": CLEAN.replace("50.5", '"50,5"').replace("1080.25", '"1080,25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1).replace("98\n", "98\r\n"),
    "blank rows": "\n\n" + CLEAN.replace("\nRome", "\n\n  \n,,\nRome") + ",,\n\n",
    "many blank rows first": "\n" * 450 + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "one trailing separator": CLEAN.replace("98\n", "98,\n"),
    "leading separators": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "spaces around quotes": CLEAN.replace("New York", ' "New York" '),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Flats, as sold\nExported,2024-01-01\n\n" + CLEAN,
    "padded titles": "Flats,,\n,,\nPlace,Figures,\n" + CLEAN,
    "comments": "# one, two, three\n# 2024\n" + CLEAN,
    "aligned": 'town area  price\nOslo   50.5 1200\n"New York" 1080.25\t98\n\n Rome -3 7 \n',
    "aligned, bare spaces": "town      area     price\nOslo      50.5     1200\n"
    "New York  1080.25  98\nRome      -3       7\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_file(read, name):
    assert read(SAME[name]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("15,93", {"x1": [15], "x2": [93]}),
        ("1,5;2,5\n3,5;4,5", {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}),
        ("1,5 2,5\n3,5 4,5", {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}),
        ("1,,3\n4,5,6\n7,8,9", {"x1": [1, 4, 7], "x2": [None, 5, 8], "x3": [3, 6, 9]}),
        ("Flats\n1;2\n3;4\n5;6", {"x1": [1, 3, 5], "x2": [2, 4, 6]}),
        ("a,1\nb,2", {"x1": ["a", "b"], "x2": [1, 2]}),
        ("x\n1,5\n2,5", {"x": [1.5, 2.5]}),
        ("x\n1\nNA\n\n2", {"x": [1, None, 2]}),
        ("name\nAnn Lee\nBo Li", {"name": ["Ann Lee", "Bo Li"]}),
        ("a,b\nx,y\nz,w", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("a,b\n\nx,y\n\nz,w", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("a,b\n1,\n2", {"a": [1, 2], "b": [None, None]}),
        ("a,b,c\n,,\nx,,\n,,3", {"a": ["x", None], "b": [None, None], "c": [None, 3]}),
        (",a\n0,5\n1,6", {"index": [0, 1], "a": [5, 6]}),
        ("x2,,b\n0,5,1\n1,6,2", {"x2": [0, 1], "x2_2": [5, 6], "b": [1, 2]}),
        ("a,a,a_2\n1,2,3", {"a": [1], "a_3": [2], "a_2": [3]}),
        ("# a b\n1 2\n3 4", {"a": [1, 3], "b": [2, 4]}),
        ("#,b\n1,2\n3,4", {"#": [1, 3], "b": [2, 4]}),
        ('"a" "b"\n"1" 2 3\n"2" 4 5', {"index": [1, 2], "a": [2, 4], "b": [3, 5]}),
        ("0,1\n0.5,1.5\n2.5,3.5", {"0": [0.5, 2.5], "1": [1.5, 3.5]}),
        ("land,2019,2020\nA,5,6\nB,7,8", {"land": ["A", "B"], "2019": [5, 7], "2020": [6, 8]}),
        ("x,450,500\n1,2,3\n4,5,6", {"x": [1, 4], "450": [2, 5], "500": [3, 6]}),
        ("Source,Bank\n\na,b\n1,2", {"a": [1], "b": [2]}),
        ('"floor\narea",^a.*$,*\n1,2,3', {"floor area": [1], "^a.*$": [2], "*": [3]}),
        ('n,size\n1,tv 5" x\n2,tv 6" y', {"n": [1, 2], "size": ['tv 5" x', 'tv 6" y']}),
        ('n,t\n1,"a\n""b"", c"\n2,d', {"n": [1, 2], "t": ['a\n"b", c', "d"]}),
        ("t,n\nx^2,1\ny,2", {"t": ["x^2", "y"], "n": [1, 2]}),
    ],
)
def test_small_and_odd_tables(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total,1127.75,1305\n", "line 5 looks like a totals row.*--totals skip"),
        (CLEAN + "合计,1,2\nBern,1,2\n", "line 5 looks like a totals row"),
        (CLEAN + "Average,1,2\n", "line 5 looks like a totals row"),
        (CLEAN + ",1127.75,1305\n", "line 5 looks like a totals row: it sums"),
        (CLEAN.replace("price\n", "price\n,m²,€\n"), "line 2: .*--skip-line 2 if .* row of units"),
        (CLEAN.replace("price\n", "price\nname,m²,€\n"), "line 2: .*row of units"),
        (CLEAN.replace("1200", "1,200"), "line 2 has 4 cells, but the table has 3 columns"),
        (CLEAN.replace("Oslo", '"Oslo'), "line 2 opens a quote"),
        (CLEAN.replace("Oslo", '"Oslo').replace("Rome", '"Rome'), "line 2 opens a quote"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "line 3 has 2 cells"),
        ('t,n\n"a\nb",1\n\nc,2\nd,x\n', "line 6: column 'n' holds numbers, but has 'x'"),
        ("a,b\n1,2\n3,é\n".encode("cp1252"), "line 3 is not UTF-8.*--encoding.*gbk, cp1252"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (gzip.compress(CLEAN.encode())[:-9], "Can't read"),
        ("x,0.5,1.5\n1,2,3\n4,5,6", "--header-line 1 if this is the header"),
        ("", "is empty"),
        ("a,b\n", "header but no rows"),
    ],
)
def test_message_names_line_and_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_options_settle_it(read):
    units = CLEAN.replace("price\n", "price\n,m²,€\n")
    assert read(units + "Source: a, b, c, d\n", skip_lines=[2, 6]) == EXPECTED
    assert read(CLEAN + "Total,1,2\n", totals="skip") == EXPECTED
    assert read(CLEAN + "Total,1,2\n", totals="keep")["price"] == [1200, 98, 7, 2]
    assert read("1,2\n3,4\n5,6", header_line=2) == {"3": [5], "4": [6]}
    assert read("a,b\nc,d", header_line=0) == {"x1": ["a", "c"], "x2": ["b", "d"]}
    assert read(CLEAN.replace(",", ":"), delimiter=":") == EXPECTED


def test_skipped_titles_are_mentioned(load):
    assert "line 4 starts the table: skipped 2 lines" in load(SAME["titles"])[1][0]
    assert load(CLEAN)[1] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_chinese_across_block_boundaries(read, small_blocks, encoding):
    text = "面积,城市\r\n" + "".join(f"{i},北京\r\n" for i in range(9000))
    found = read(text.encode(encoding), encoding=encoding.removesuffix("-sig"))
    assert found == {"面积": list(range(9000)), "城市": ["北京"] * 9000}


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "nope"},
        {"encoding": "zip"},
        {"delimiter": "ab"},
        {"decimal": ";"},
        {"skip_lines": [0]},
    ],
)
def test_senseless_options(read, options):
    with pytest.raises(OptionError):
        read(CLEAN, **options)


@pytest.mark.parametrize("spelt", ["{:.2f}", '"${:,.2f}"', "{:.0f}"])
@pytest.mark.parametrize("height", [9, 900])
def test_sums_without_a_label_are_found_at_any_length(read, small_blocks, spelt, height):
    rows = [(n % 7 + 1, 1000 + n / 3) for n in range(height)]
    sums = tuple(map(sum, zip(*rows, strict=True)))

    def text(last):
        return "n,price\n" + "".join(f"{n},{spelt.format(p)}\n" for n, p in [*rows, last])

    with pytest.raises(DataError, match=f"line {height + 2} looks like a totals row: it sums"):
        read(text(sums))
    assert len(read(text(sums), totals="skip")["n"]) == height
    assert len(read(text((sums[0], 2 * sums[1])))["n"]) == height + 1


def test_powers_of_two_do_not_end_in_a_total(read):
    assert read("a,b\n" + "".join(f"{2**n},{3 * 2**n}\n" for n in range(20)))["a"][-1] == 2**19
