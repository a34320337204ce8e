//! PastaWater's GPU slots.

use serde_json::Value;

use super::{ModelInfo, Survey, items, lists, optional};
use crate::{Error, ErrorKind, Wire, endpoint::Endpoint, failure::Failure};

pub(super) async fn survey(endpoint: &Endpoint) -> Result<Survey, Failure> {
    let answer = optional(endpoint.get("api/user/byog/slots").await)?.unwrap_or_default();
    if answer["success"] == false {
        return Err(Failure::reported(&answer));
    }
    let mut survey = Survey::new(endpoint, Wire::PastaWater);
    survey.complete = answer["slots"].is_array();
    survey.models = items(&answer["slots"]).iter().filter_map(slot).collect();
    Ok(survey)
}

fn slot(entry: &Value) -> Option<ModelInfo> {
    let number = u32::try_from(entry["slot_number"].as_u64()?).ok()?;
    let name = entry["llm_current_model"].as_str().unwrap_or_default();
    let state = match (entry["online"] == true, lists(&entry["running_services"], "llm") == Some(true)) {
        (false, _) => Some("offline"),
        (true, false) => Some("runs no LLM"),
        (true, true) => None,
    };
    let facts = [entry["device_name"].as_str(), entry["gpu_info"]["name"].as_str(), state];
    Some(ModelInfo {
        name: name.to_owned(),
        loaded: state.is_none() && !name.is_empty(),
        slot: Some(number),
        detail: facts.into_iter().flatten().fold(format!("slot {number}"), |detail, fact| format!("{detail}, {fact}")),
        unusable: state.is_some(),
        ..ModelInfo::default()
    })
}

/// The slot that was asked for; else one that has the model loaded; else the first usable one.
pub(super) fn choose(survey: &Survey) -> Result<ModelInfo, Error> {
    let connection = &survey.endpoint.connection;
    let usable = survey.models.iter().filter(|slot| !slot.unusable);
    let mut fitting = usable.filter(|slot| connection.slot.is_none() || slot.slot == connection.slot);
    let ready = |slot: &&ModelInfo| slot.loaded && connection.model.as_ref().is_none_or(|model| *model == slot.name);
    let Some(slot) = fitting.clone().find(ready).or_else(|| fitting.next()) else {
        let slots: Vec<_> = survey.models.iter().map(|slot| slot.detail.as_str()).collect();
        let slots = if slots.is_empty() { "none".to_owned() } else { slots.join("; ") };
        let which = connection.slot.map_or("No slot is".to_owned(), |number| format!("Slot {number} is not"));
        let message = format!("{which} online and running an LLM. Your slots: {slots}. Start one, or use --instance.");
        return Err(Error::new(ErrorKind::Unreachable, message));
    };
    let name = connection.model.clone().or_else(|| slot.loaded.then(|| slot.name.clone()));
    let name =
        name.ok_or_else(|| Error::settings(format!("No model is loaded ({}). Name one with --model.", slot.detail)))?;
    Ok(ModelInfo { name, ..slot.clone() })
}
