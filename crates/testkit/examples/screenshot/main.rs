//! Drives the real binary against a scripted model, and writes its main screens as SVG.
//!
//! Usage: `screenshot BINARY FOLDER [THEME [COLUMNS ROWS]]`

mod svg;

use std::error::Error;
use std::path::{Path, PathBuf};

use benchmate_testkit::{Model, Reply, Sandbox, Tui, json};

const CART: &str = r#""""A shopping cart, priced in cents."""

from dataclasses import dataclass, field

from shop.catalog import Product

FREE_SHIPPING_FROM = 50_00
SHIPPING = 4_90


@dataclass
class Cart:
    lines: dict[Product, int] = field(default_factory=dict)
    discount: int = 0  # percent

    def add(self, item: Product, count: int = 1) -> None:
        if count < 1:
            raise ValueError(f"cannot add {count} items")
        self.lines[item] = self.lines.get(item, 0) + count

    def subtotal(self) -> int:
        return sum(p.price * n for p, n in self.lines.items())

    def shipping(self) -> int:
        if self.subtotal() > FREE_SHIPPING_FROM:
            return 0
        return SHIPPING

    def total(self) -> int:
        gross = self.subtotal() + self.shipping()
        return gross * (100 - self.discount) // 100
"#;

const TEST: &str = r#"from shop.cart import Cart
from shop.catalog import Product


def test_fifty_euros_ship_free():
    cart = Cart()
    cart.add(Product("Kettle", 50_00))
    assert cart.shipping() == 0
"#;

const FILES: [(&str, &str); 9] = [
    ("shop/__init__.py", ""),
    ("shop/cart.py", CART),
    (
        "shop/catalog.py",
        "from typing import NamedTuple\n\n\nclass Product(NamedTuple):\n    name: str\n    price: int\n",
    ),
    ("shop/orders.py", "from shop.cart import Cart\n\n\ndef charge(cart: Cart) -> int:\n    return cart.total()\n"),
    ("tests/test_cart.py", TEST),
    ("docs/pricing.md", "# Pricing\n\nOrders of 50 euros or more ship free. Discounts leave shipping alone.\n"),
    (".gitignore", "__pycache__/\n"),
    ("pyproject.toml", "[project]\nname = \"shop\"\nversion = \"0.1.0\"\n"),
    ("README.md", "# Shop\n"),
];

const DIAGNOSIS: &str = "Two things disagree with docs/pricing.md:3.\n\n\
    1. shop/cart.py:25 uses `>`, so an order of **exactly 50 euros** still pays shipping.\n\
    2. shop/cart.py:31 takes the discount off the shipping as well.\n\nI'll fix both.";

const SUMMARY: &str = "Both are fixed. With 10% off:\n\n| goods | before | after |\n|---|---|---|\n\
    | 20.00 | 22.41 | 22.90 |\n| 50.00 | 49.41 | 45.00 |\n\nTo check:\n\n```sh\npytest tests/test_cart.py -q\n```";

fn script() -> Model {
    let fixed = CART.replace("() > FREE", "() >= FREE").replace(
        "gross = self.subtotal() + self.shipping()\n        return gross * (100 - self.discount) // 100",
        "goods = self.subtotal() * (100 - self.discount) // 100\n        return goods + self.shipping()",
    );
    let pause = std::time::Duration::from_millis(40);
    Model::start([
        Reply::call("grep", json!({"pattern": "ship"}))
            .and_call("read_file", json!({"path": "shop/cart.py"}))
            .and_call("read_file", json!({"path": "docs/pricing.md"})),
        Reply::text(DIAGNOSIS)
            .and_call("write_file", json!({"path": "shop/cart.py", "content": fixed}))
            .usage(3900, 60)
            .paced(pause),
        Reply::text(SUMMARY).usage(4400, 60).paced(pause),
    ])
}

/// Writes the screen once it shows `text` and has stopped changing.
fn shoot(tui: &Tui, text: &str, file: &Path) -> std::io::Result<()> {
    tui.wait_for(text);
    std::thread::sleep(std::time::Duration::from_millis(600));
    std::fs::write(file, svg::render(&tui.screen()))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [binary, folder, rest @ ..] = &arguments[..] else {
        return Err("usage: screenshot BINARY FOLDER [THEME [COLUMNS ROWS]]".into());
    };
    let option = |index: usize, default| rest.get(index).map_or(default, String::as_str);
    let (theme, columns, rows) = (option(0, "dusk"), option(1, "150").parse()?, option(2, "38").parse()?);
    std::fs::create_dir_all(folder)?;
    let file = |scene: &str| PathBuf::from(folder).join(format!("{scene}-{theme}-{columns}.svg"));

    let model = script();
    let sandbox = Sandbox::new(Path::new(binary).canonicalize()?).with_model(&model);
    let sandbox = sandbox.with_config(&format!("theme = \"{theme}\"\nnum_ctx = 32768"));
    FILES.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
    sandbox.commit_all("Price a cart");
    sandbox.write("tests/test_orders.py", "");
    sandbox.write("README.md", "# Shop\n\nA small web shop.\n");

    let mut tui = sandbox.tui_sized(&["."], columns, rows);
    shoot(&tui, "README.md", &file("start"))?;
    tui.press("ctrl+p");
    tui.type_text("cart");
    shoot(&tui, "shopping cart", &file("finder"))?;
    tui.press("enter");
    tui.wait_for("Ln 1");
    tui.press("alt+3");
    tui.submit("Some totals look wrong at checkout. Why?");
    tui.wait_for("±");
    tui.press("ctrl+r");
    shoot(&tui, "REVIEW", &file("review"))?;
    tui.press("y");
    shoot(&tui, "REVIEW", &file("review-next"))?;
    tui.press("y");
    shoot(&tui, "pytest", &file("done"))?;
    for (scene, keys, text) in [
        ("search-empty", "ctrl+t", "Regex"),
        ("search", "ctrl+t s h i p", "files"),
        ("palette", "ctrl+k", "Commands"),
        ("help", "f1", "First steps"),
        ("confirm", "alt+3 ctrl+y", "YOLO?"),
    ] {
        tui.press(keys);
        shoot(&tui, text, &file(scene))?;
        tui.press("esc");
    }
    tui.press("f7");
    tui.submit("git diff --stat");
    shoot(&tui, "changed", &file("terminal"))?;
    tui.click_on(" Chat ");
    tui.wait_gone("Ln ");
    Ok(shoot(&tui, "pytest", &file("chat"))?)
}
