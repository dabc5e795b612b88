"""Paying, the ledger and receipts."""

from datetime import date

from flask import Blueprint, Response, request, send_file

from app.console.accounts_sheet import accounts_sheet
from app.console.lab import the_lab
from app.console.views.replies import Reply, go, page
from participants_db.payments import accounts, find_entry, ledger, paid_twice, pay, take_back, totals
from participants_db.sessions import list_sessions

routes = Blueprint("payments", __name__, url_prefix="/payments")


@routes.get("")
def show() -> str:
    store = the_lab().store
    everyone, entries = accounts(store, list_sessions(store, ["participant"])), ledger(store)
    return page(
        "payments.html",
        unpaid=[account for account in everyone if account.payable],
        overpaid=[account for account in everyone if account.owed < 0],
        paid_twice=paid_twice(store),
        entries=entries[::-1],
        totals=totals(entries),
    )


@routes.post("/pay/<code>/<int:minor_units>")
def pay_person(code: str, minor_units: int) -> Reply:
    entry = pay(the_lab().store, code, minor_units, request.form["name"])
    return go(".receipt", number=entry.receipt)


@routes.get("/receipts/<number>")
def receipt(number: str) -> str:
    """Points, and the time of day, would lead from the name on it to a row of the export."""
    return page("receipt.html", entry=find_entry(the_lab().store, number))


@routes.get("/receipts")
def receipts() -> str:
    return page(
        "receipts.html",
        entries=[find_entry(the_lab().store, each) for each in request.args.getlist("number")],
    )


@routes.post("/receipts/<number>/take-back")
def cancel(number: str) -> Reply:
    take_back(the_lab().store, number)
    the_lab().say(f"The payment {number} is taken back. Both entries stay in the ledger.")
    return go(".show")


@routes.get("/accounts.xlsx")
def sheet() -> Response:
    file = accounts_sheet(ledger(the_lab().store))
    return send_file(file, as_attachment=True, download_name=f"playlab-payments-{date.today()}.xlsx")
